//! TLS, and whom it trusts. The host's certificates are read when the first request needs them.

use std::net::TcpStream;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    StreamOwned,
};
use tellin_kernel::network::{Failure, HttpRequest, Site, Trust};

/// Where Debian, Red Hat, SUSE, and Alpine and macOS keep the certificates, with colons between.
const HOST_FILES: &str =
    "/etc/ssl/certs/ca-certificates.crt:/etc/pki/tls/certs/ca-bundle.crt:/etc/ssl/ca-bundle.pem:/etc/ssl/cert.pem";

#[derive(Debug)]
struct Roots {
    store: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    fn new(pem: &[u8]) -> Roots {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Roots { store, certificates }
    }

    fn given(pem: &[u8]) -> Option<Arc<Roots>> {
        Some(Arc::new(Roots::new(pem))).filter(|roots| !roots.store.is_empty())
    }

    /// With no file to be read, there are none.
    fn of_host() -> Arc<Roots> {
        static ROOTS: OnceLock<Arc<Roots>> = OnceLock::new();
        let read = || match std::env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()) {
            Some(path) => std::fs::read(path).ok(),
            None => HOST_FILES.split(':').find_map(|path| std::fs::read(path).ok()),
        };
        ROOTS.get_or_init(|| Arc::new(Roots::new(&read().unwrap_or_default()))).clone()
    }
}

/// Those that the embedder trusts, beside the host's.
pub(super) struct Authorities(Vec<Arc<Roots>>);

impl Authorities {
    pub(super) fn new(texts: &[Vec<u8>]) -> Option<Authorities> {
        texts.iter().map(|pem| Roots::given(pem)).collect::<Option<_>>().map(Authorities)
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` takes any certificate.
    trusted: Option<Vec<Arc<Roots>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn is_authority_as_server(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
        if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)))
}

/// Stands for a certificate that is its own issuer, which rustls has no error for.
const SELF_SIGNED: CertificateError = CertificateError::ApplicationVerificationFailure;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(own)?;
        let store = RootCertStore { roots: trusted.iter().flat_map(|roots| roots.store.roots.clone()).collect() };
        let is_trusted_itself = || trusted.iter().any(|roots| roots.certificates.contains(own));
        let is_own_issuer = || webpki::EndEntityCert::try_from(own).is_ok_and(|own| own.issuer() == own.subject());
        match verify_server_cert_signed_by_trust_anchor(&parsed, &store, chain, now, self.algorithms.all) {
            // `openssl req -x509` marks a server's certificate as an authority. Its dates have been checked by now.
            Err(error) if is_authority_as_server(&error) && is_trusted_itself() => {}
            Err(error)
                if (is_authority_as_server(&error) || error == CertificateError::UnknownIssuer.into())
                    && is_own_issuer() =>
            {
                return Err(SELF_SIGNED.into());
            }
            result => result?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn failure(error: &Error) -> Failure {
    use CertificateError::{Expired, ExpiredContext, NotValidForName, NotValidForNameContext, UnknownIssuer};
    match error {
        Error::InvalidCertificate(UnknownIssuer) => Failure::UnknownIssuer,
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => Failure::WrongName,
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => Failure::Expired,
        Error::InvalidCertificate(problem) if *problem == SELF_SIGNED => Failure::SelfSigned,
        Error::InvalidCertificate(problem) => Failure::Certificate(problem.to_string()),
        other => Failure::Handshake(other.to_string()),
    }
}

/// Completes the handshake, so nothing is sent to a server that has not proved itself.
pub(super) fn secure(
    mut socket: TcpStream,
    request: &HttpRequest,
    authorities: &Authorities,
) -> Result<StreamOwned<ClientConnection, TcpStream>, Failure> {
    let trusted = match &request.trust {
        Trust::Host => Some(authorities.0.iter().cloned().chain([Roots::of_host()]).collect()),
        Trust::Only(pem) => Some(vec![Roots::given(pem).ok_or(Failure::NoAuthorities)?]),
        Trust::Anyone => None,
    };
    // It is deprecated for having no post-quantum key exchange. The provider that has one is far slower to build.
    #[allow(deprecated)]
    let provider = ring::default_provider();
    let verifier = Verifier { trusted, algorithms: provider.signature_verification_algorithms };
    let versions = if request.needs_tls_1_3 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider)).with_protocol_versions(versions);
    let builder = builder.map_err(|error| failure(&error))?.dangerous();
    let mut settings = builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    settings.alpn_protocols = vec![b"http/1.1".to_vec()];
    let name = match request.url.site() {
        Site::Name(name) => {
            ServerName::try_from(name.clone()).map_err(|error| Failure::Handshake(error.to_string()))?
        }
        Site::Address(address) => (*address).into(),
    };
    let mut connection = ClientConnection::new(Arc::new(settings), name).map_err(|error| failure(&error))?;
    while connection.is_handshaking() {
        connection.complete_io(&mut socket).map_err(|error| {
            let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
            cause.map_or_else(|| Failure::Handshake(super::reason(&error)), failure)
        })?;
    }
    Ok(StreamOwned::new(connection, socket))
}
