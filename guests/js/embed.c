// Runs on the building machine: compiles the library's files to bytecode, and prints them as C.
// Usage: embed FILE...    A file is known by its name alone, without its directory or `.js`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quickjs-libc.h"

static const char OPENING[] = "(function (require, module) {'use strict';";

int main(int argc, char **argv) {
  JSContext *context = JS_NewContext(JS_NewRuntime());
  printf("#include \"native.h\"\nconst struct compiled_file library[] = {\n");
  for (int index = 1; index < argc; index++) {
    const char *base = strrchr(argv[index], '/');
    for (int earlier = 1; earlier < index; earlier++) {
      if (!strcmp(base, strrchr(argv[earlier], '/'))) return fprintf(stderr, "two files are named %s\n", base + 1), 1;
    }
    size_t length, size;
    char name[128], *text = (char *)js_load_file(context, &length, argv[index]);
    if (!text) return perror(argv[index]), 1;
    char *source = malloc(sizeof OPENING + length + 4);
    snprintf(name, sizeof name, "node:%.*s", (int)(strlen(base) - strlen("/.js")), base + 1);
    length = sprintf(source, "%s%s\n})", OPENING, text);
    JSValue code = JS_Eval(context, source, length, name, JS_EVAL_FLAG_COMPILE_ONLY);
    if (JS_IsException(code)) return js_std_dump_error(context), 1;
    uint8_t *bytecode = JS_WriteObject(context, &size, code, JS_WRITE_OBJ_BYTECODE | JS_WRITE_OBJ_STRIP_SOURCE);
    printf("{\"%s\", %zu, (const uint8_t *)\"", name + strlen("node:"), size);
    for (size_t offset = 0; offset < size; offset++) printf("\\%o", bytecode[offset]);
    printf("\"},\n");
  }
  printf("{0}};\n");
  return 0;
}
