// The C side of the JavaScript guest. `library/native.d.ts` describes what it gives to the library.
#pragma once
#include "quickjs.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

// A file of the library, as the bytecode of a function of `require` and `module`.
struct compiled_file {
  const char *name;
  size_t size;
  const uint8_t *bytecode;
};

// Made by embed.c. It ends with a file that has no name.
extern const struct compiled_file library[];

// The object that the library gets from `require("../native")`.
JSValue make_native(JSContext *context, int argc, char **argv);

void add_system_calls(JSContext *context, JSValue native);
void add_codecs(JSContext *context, JSValue native);
JSValue decode_utf8(JSContext *context, const uint8_t *bytes, size_t length);
// Lone surrogates become U+FFFD. Free the result with `free`. NULL means an exception.
char *encode_utf8(JSContext *context, JSValue text, size_t *length);

JSValue remaining_items(JSContext *context, JSValue iterator);
