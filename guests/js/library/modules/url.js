const { coded, lacking } = require("../runtime/errors");
const { lazyFrom } = require("../runtime/lazy");

const address = () => require("../web/address");

/** @param {string} path an absolute one */
const fileUrlText = (path) =>
  `file://${encodeURI(path).replace(/[#?~]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)}`;

/** @param {string} path */
function pathToFileURL(path) {
  const absolute = require("./path").resolve(path);
  return new (address().URL)(fileUrlText(path.endsWith("/") && absolute !== "/" ? `${absolute}/` : absolute));
}

/** @param {unknown} url */
function fileURLToPath(url) {
  const { protocol, host, pathname } = /** @type {any} */ (new (address().URL)(url));
  if (protocol !== "file:") throw coded(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  if (host) throw coded(TypeError, "ERR_INVALID_FILE_URL_HOST", 'File URL host must be "localhost" or empty on linux');
  if (/%2f/i.test(pathname))
    throw coded(TypeError, "ERR_INVALID_FILE_URL_PATH", "File URL path must not include encoded / characters");
  return decodeURIComponent(pathname);
}

const url = { fileURLToPath, fileUrlText, pathToFileURL };
lazyFrom(url, "URL URLSearchParams", address, true);

module.exports = lacking(url, "url.", "domainToASCII domainToUnicode format parse resolve urlToHttpOptions");
