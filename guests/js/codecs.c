// From bytes to text and to other bytes: UTF-8, hashes and zlib.
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "Hacl_Hash_MD5.h"
#include "Hacl_Hash_SHA1.h"
#include "Hacl_Hash_SHA2.h"
#include "native.h"

static const char REPLACEMENT[3] = {0xef, 0xbf, 0xbd};

// The length of the character at `bytes`, negated if that much is the start of no character.
static int measure(const uint8_t *bytes, size_t available) {
  uint8_t first = bytes[0];
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return -1;
  int length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  uint8_t low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80, high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  for (int index = 1; index < length; index++, low = 0x80, high = 0xbf) {
    if (index >= available || bytes[index] < low || bytes[index] > high) return -index;
  }
  return length;
}

// The engine's own decoder lets surrogates through, and counts replacements differently from the Encoding Standard.
JSValue decode_utf8(JSContext *context, const uint8_t *bytes, size_t length) {
  size_t faults = 0, used = 0;
  for (size_t offset = 0; offset < length;) {
    int size = measure(bytes + offset, length - offset);
    faults += size < 0;
    offset += abs(size);
  }
  if (!faults) return JS_NewStringLen(context, (const char *)bytes, length);
  char *mended = faults > (SIZE_MAX - length) / 2 ? NULL : malloc(length + 2 * faults);
  if (!mended) return JS_ThrowOutOfMemory(context);
  for (size_t offset = 0; offset < length;) {
    int size = measure(bytes + offset, length - offset), copied = size < 0 ? sizeof REPLACEMENT : size;
    memcpy(mended + used, size < 0 ? (const void *)REPLACEMENT : bytes + offset, copied);
    used += copied;
    offset += abs(size);
  }
  JSValue text = JS_NewStringLen(context, mended, used);
  free(mended);
  return text;
}

char *encode_utf8(JSContext *context, JSValue text, size_t *length) {
  const char *original = JS_ToCStringLen(context, length, text);
  if (!original) return NULL;
  char *copy = malloc(*length + 1);
  if (copy) memcpy(copy, original, *length + 1);
  JS_FreeCString(context, original);
  if (!copy) return JS_ThrowOutOfMemory(context), NULL;
  for (char *lead = copy; (lead = memchr(lead, 0xed, copy + *length - lead)); lead += 3) {
    if ((uint8_t)lead[1] >= 0xa0) memcpy(lead, REPLACEMENT, sizeof REPLACEMENT);
  }
  return copy;
}

static JSValue decode(JSContext *context, JSValue self, int count, JSValue *values) {
  size_t length;
  uint8_t *bytes = JS_GetUint8Array(context, &length, values[0]);
  return bytes ? decode_utf8(context, bytes, length) : JS_EXCEPTION;
}

// Takes the bytes over.
static JSValue to_array(JSContext *context, void *bytes, size_t length) {
  JSValue array = JS_NewUint8ArrayCopy(context, bytes, length);
  free(bytes);
  return array;
}

static JSValue encode(JSContext *context, JSValue self, int count, JSValue *values) {
  size_t length;
  char *bytes = encode_utf8(context, values[0], &length);
  return bytes ? to_array(context, bytes, length) : JS_EXCEPTION;
}

static const struct {
  const char *name;
  size_t size;
  void (*hash)(uint8_t *output, uint8_t *input, uint32_t length);
} HASHES[] = {
    {"md5", 16, Hacl_Hash_MD5_hash},         {"sha1", 20, Hacl_Hash_SHA1_hash},
    {"sha224", 28, Hacl_Hash_SHA2_hash_224}, {"sha256", 32, Hacl_Hash_SHA2_hash_256},
    {"sha384", 48, Hacl_Hash_SHA2_hash_384}, {"sha512", 64, Hacl_Hash_SHA2_hash_512},
};

static JSValue digest(JSContext *context, JSValue self, int count, JSValue *values) {
  size_t length, index = 0;
  uint8_t output[64], *bytes = JS_GetUint8Array(context, &length, values[1]);
  const char *name = bytes ? JS_ToCString(context, values[0]) : NULL;
  if (!name) return JS_EXCEPTION;
  while (index < LENGTH(HASHES) && strcmp(HASHES[index].name, name)) index++;
  JS_FreeCString(context, name);
  if (index == LENGTH(HASHES)) return JS_UNDEFINED;
  HASHES[index].hash(output, bytes, length);
  return JS_NewUint8ArrayCopy(context, output, HASHES[index].size);
}

static JSValue convert_with_zlib(JSContext *context, JSValue self, int count, JSValue *values) {
  int32_t window, level;
  if (JS_ToInt32(context, &window, values[1]) || JS_ToInt32(context, &level, values[2])) return JS_EXCEPTION;
  size_t length, used = 0;
  uint8_t *output = NULL, *input = JS_GetUint8Array(context, &length, values[0]);
  if (!input) return JS_EXCEPTION;
  z_stream stream = {.next_in = input, .avail_in = length};
  bool inflates = level < Z_DEFAULT_COMPRESSION;
  int status = inflates ? inflateInit2(&stream, window) : deflateInit2(&stream, level, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY);
  while (status == Z_OK) {
    size_t room = used + used / 2 + 4096;
    uint8_t *larger = room > used ? realloc(output, room) : NULL;
    if (!larger) {
      status = Z_MEM_ERROR;
      break;
    }
    stream.next_out = (output = larger) + used;
    stream.avail_out = room - used;
    status = inflates ? inflate(&stream, Z_NO_FLUSH) : deflate(&stream, Z_FINISH);
    used = room - stream.avail_out;
    // A gzip file may have more members, or be padded with zeros.
    if (status == Z_STREAM_END && inflates && window > MAX_WBITS && stream.avail_in && *stream.next_in) status = inflateReset(&stream);
  }
  const char *message = status == Z_BUF_ERROR ? "unexpected end of file" : stream.msg ? stream.msg : zError(status);
  inflates ? inflateEnd(&stream) : deflateEnd(&stream);
  if (status == Z_STREAM_END) return to_array(context, output, used);
  free(output);
  return JS_NewArrayFrom(context, 2, (JSValue[]){JS_NewString(context, message), JS_NewInt32(context, status)});
}

static const JSCFunctionListEntry CODECS[] = {
    JS_CFUNC_DEF("decode", 1, decode),
    JS_CFUNC_DEF("encode", 1, encode),
    JS_CFUNC_DEF("digest", 2, digest),
    JS_CFUNC_DEF("zlib", 3, convert_with_zlib),
};

void add_codecs(JSContext *context, JSValue native) { JS_SetPropertyFunctionList(context, native, CODECS, LENGTH(CODECS)); }
