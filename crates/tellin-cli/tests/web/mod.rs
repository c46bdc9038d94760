//! An HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

pub struct Request {
    /// The request line, and then each field.
    pub head: Vec<String>,
    #[cfg_attr(not(feature = "git"), allow(dead_code))]
    pub body: Vec<u8>,
}

impl Request {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// Gives its address. Every status is 200, and `answer` gives the rest as CGI does: fields, an empty line and the body.
pub fn serve(answer: impl Fn(&Request) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let mut request = Request { head, body: Vec::new() };
            let length = request.field("Content-Length").map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_end(&mut request.body).unwrap();
            _ = stream.write_all(&[b"HTTP/1.1 200 OK\r\nConnection: close\r\n", &answer(&request)[..]].concat());
        }
    });
    address
}

/// An answer that is only this body.
pub fn sized(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}
