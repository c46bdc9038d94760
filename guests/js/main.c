// `js`, `qjs` and `node`. This starts the engine; all that a user sees is decided in `library/start`.
#include <string.h>

#include "native.h"
#include "quickjs-libc.h"

// How much of the stack in linear memory a script may use. The engine's own call stack must last longer than this.
#define STACK_LIMIT (4 << 20)

static JSValue loaded_files, hooks;

// The library's `require`. Only the last name of a path counts.
static JSValue require_file(JSContext *context, const char *path) {
  const char *name = strrchr(path, '/') + 1;
  JSValue module = JS_GetPropertyStr(context, loaded_files, name);
  if (JS_IsUndefined(module)) {
    const struct compiled_file *file = library;
    while (file->name && strcmp(file->name, name)) file++;
    if (!file->name) return JS_ThrowReferenceError(context, "the library has no file %s", name);
    JSValue code = JS_ReadObject(context, file->bytecode, file->size, JS_READ_OBJ_BYTECODE);
    JSValue body = JS_IsException(code) ? code : JS_EvalFunction(context, code);
    if (JS_IsException(body)) return body;
    JSValue values[] = {JS_GetPropertyStr(context, loaded_files, "/"), module = JS_NewObject(context)};
    JSValue result = JS_Call(context, body, JS_UNDEFINED, LENGTH(values), values);
    JS_FreeValue(context, body);
    JS_FreeValue(context, values[0]);
    if (JS_IsException(result)) return JS_FreeValue(context, module), result;
    JS_SetPropertyStr(context, loaded_files, name, JS_DupValue(context, module));
  }
  JSValue exports = JS_GetPropertyStr(context, module, "exports");
  JS_FreeValue(context, module);
  return exports;
}

static JSValue require(JSContext *context, JSValue self, int count, JSValue *values) {
  const char *path = JS_ToCString(context, values[0]);
  if (!path) return JS_EXCEPTION;
  JSValue exports = require_file(context, path);
  JS_FreeCString(context, path);
  return exports;
}

// Takes the values over. A hook that is not set gives `undefined`.
static JSValue call_hook(JSContext *context, const char *name, int count, JSValue *values) {
  JSValue hook = JS_GetPropertyStr(context, hooks, name);
  JSValue result = JS_IsUndefined(hook) ? hook : JS_Call(context, hook, JS_UNDEFINED, count, values);
  JS_FreeValue(context, hook);
  while (count--) JS_FreeValue(context, values[count]);
  return result;
}

static char *resolve_module(JSContext *context, const char *parent, const char *specifier, void *unused) {
  JSValue name = call_hook(context, "resolve", 2, (JSValue[]){JS_NewString(context, specifier), JS_NewString(context, parent)});
  const char *text = JS_IsException(name) ? NULL : JS_ToCString(context, name);
  char *copy = text ? js_strdup(context, text) : NULL;
  JS_FreeCString(context, text);
  JS_FreeValue(context, name);
  return copy;
}

// A module that is compiled to be run gets its `import.meta`.
static JSValue compile(JSContext *context, JSValue source, const char *name, int flags) {
  size_t length;
  const char *text = JS_ToCStringLen(context, &length, source);
  if (!text) return JS_EXCEPTION;
  JSValue code = JS_Eval(context, text, length, name, flags | JS_EVAL_FLAG_COMPILE_ONLY);
  JS_FreeCString(context, text);
  if (!JS_IsModule(code) || flags & JS_EVAL_FLAG_COMPILE_ONLY) return code;
  JSValue result = call_hook(context, "meta", 2, (JSValue[]){JS_GetImportMeta(context, JS_VALUE_GET_PTR(code)), JS_NewString(context, name)});
  JS_FreeValue(context, result);
  return JS_IsException(result) ? result : code;
}

static JSModuleDef *load_module(JSContext *context, const char *name, void *unused, JSValue attributes) {
  JSValue source = call_hook(context, "source", 1, (JSValue[]){JS_NewString(context, name)});
  if (JS_IsUndefined(source)) return js_module_loader(context, name, NULL, attributes);
  JSValue code = JS_IsException(source) ? source : compile(context, source, name, JS_EVAL_TYPE_MODULE);
  JS_FreeValue(context, source);
  // The context keeps the module alive.
  JS_FreeValue(context, code);
  return JS_IsException(code) ? NULL : JS_VALUE_GET_PTR(code);
}

static JSValue evaluate(JSContext *context, JSValue self, int count, JSValue *values) {
  int flags = JS_VALUE_GET_INT(values[2]);
  const char *name = JS_ToCString(context, values[1]);
  if (!name) return JS_EXCEPTION;
  JSValue code = compile(context, values[0], name, flags);
  JS_FreeCString(context, name);
  if (JS_IsException(code)) return code;
  if (!(flags & JS_EVAL_FLAG_COMPILE_ONLY)) return JS_EvalFunction(context, code);
  JS_FreeValue(context, code);
  return JS_UNDEFINED;
}

static void track_rejection(JSContext *context, JSValue promise, JSValue reason, bool is_handled, void *unused) {
  JSValue values[] = {JS_DupValue(context, promise), JS_DupValue(context, reason), JS_NewBool(context, is_handled)};
  if (JS_IsException(call_hook(context, "rejection", LENGTH(values), values))) JS_FreeValue(context, JS_GetException(context));
}

int main(int argc, char **argv) {
  JSRuntime *runtime = JS_NewRuntime();
  JS_SetMaxStackSize(runtime, STACK_LIMIT);
  JS_SetModuleLoaderFunc2(runtime, resolve_module, load_module, js_module_check_attributes, NULL);
  JSContext *context = JS_NewContext(runtime);
  JSValue native = make_native(context, argc, argv), native_module = JS_NewObject(context);
  JS_SetPropertyStr(context, native, "evaluate", JS_NewCFunction(context, evaluate, "evaluate", 3));
  JS_SetPropertyStr(context, native, "hooks", hooks = JS_NewObject(context));
  JS_SetPropertyStr(context, native_module, "exports", native);
  loaded_files = JS_NewObjectProto(context, JS_NULL);
  JS_SetPropertyStr(context, loaded_files, "native", native_module);
  JS_SetPropertyStr(context, loaded_files, "/", JS_NewCFunction(context, require, "require", 1));

  bool is_node = !strcmp(argv[0], "node");
  if (is_node) {
    JS_SetHostPromiseRejectionTracker(runtime, track_rejection, NULL);
  } else {
    js_std_init_handlers(runtime);
    js_init_module_std(context, "native:std");
    js_init_module_os(context, "native:os");
    js_init_module_bjson(context, "native:bjson");
    js_std_add_helpers(context, -1, NULL);
    JS_SetHostPromiseRejectionTracker(runtime, js_std_promise_rejection_tracker, NULL);
  }
  JSValue start = require_file(context, is_node ? "start/node" : "start/qjs");
  JSValue ending = JS_IsException(start) ? start : JS_Call(context, start, JS_UNDEFINED, 0, NULL);
  // Nothing is freed, since the whole memory is about to go.
  if (!JS_IsException(ending) && !js_std_loop(context)) return 0;
  fflush(stdout);
  js_std_dump_error(context);
  return 1;
}
