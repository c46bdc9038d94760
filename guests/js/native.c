// What the library needs to know of the engine's values, and cannot ask in JavaScript.
#include "native.h"

#include <fcntl.h>
#include <sys/stat.h>

static JSValue class_name(JSContext *context, JSValue self, int count, JSValue *values) {
  JSAtom atom = JS_GetClassName(JS_GetRuntime(context), JS_GetClassID(values[0]));
  JSValue name = atom == JS_ATOM_NULL ? JS_NewString(context, "") : JS_AtomToString(context, atom);
  JS_FreeAtom(context, atom);
  return name;
}

static JSValue drain(JSContext *context, JSValue self, int count, JSValue *values) {
  JSContext *unused;
  int outcome;
  while ((outcome = JS_ExecutePendingJob(JS_GetRuntime(context), &unused)) > 0) continue;
  return outcome < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

static JSValue memory(JSContext *context, JSValue self, int count, JSValue *values) {
  JSMemoryUsage usage;
  JS_ComputeMemoryUsage(JS_GetRuntime(context), &usage);
  JSValue sizes[] = {JS_NewInt64(context, __builtin_wasm_memory_size(0) * 65536LL), JS_NewInt64(context, usage.malloc_size)};
  return JS_NewArrayFrom(context, LENGTH(sizes), sizes);
}

static JSValue promise_state(JSContext *context, JSValue self, int count, JSValue *values) {
  JSPromiseStateEnum state = JS_PromiseState(context, values[0]);
  const char *name = state == JS_PROMISE_FULFILLED ? "fulfilled" : state == JS_PROMISE_REJECTED ? "rejected" : "pending";
  return JS_NewArrayFrom(context, 2, (JSValue[]){JS_NewString(context, name), JS_PromiseResult(context, values[0])});
}

static JSValue proxy_target(JSContext *context, JSValue self, int count, JSValue *values) {
  return JS_IsProxy(values[0]) ? JS_GetProxyTarget(context, values[0]) : JS_UNDEFINED;
}

static JSValue remaining(JSContext *context, JSValue self, int count, JSValue *values) {
  return remaining_items(context, values[0]);
}

#define FLAG(name) JS_PROP_INT32_DEF(#name, name, 0)

static const JSCFunctionListEntry FLAGS[] = {
    JS_PROP_INT32_DEF("COMPILE_ONLY", JS_EVAL_FLAG_COMPILE_ONLY, 0),
    JS_PROP_INT32_DEF("MODULE", JS_EVAL_TYPE_MODULE, 0),
    FLAG(O_RDONLY), FLAG(O_WRONLY), FLAG(O_RDWR), FLAG(O_CREAT), FLAG(O_EXCL), FLAG(O_TRUNC), FLAG(O_APPEND),
    FLAG(S_IFMT), FLAG(S_IFDIR), FLAG(S_IFREG), FLAG(S_IFLNK), FLAG(S_IFCHR), FLAG(S_IFIFO),
};

static const JSCFunctionListEntry MEMBERS[] = {
    JS_CFUNC_DEF("className", 1, class_name),
    JS_CFUNC_DEF("drain", 0, drain),
    JS_CFUNC_DEF("memory", 0, memory),
    JS_CFUNC_DEF("promiseState", 1, promise_state),
    JS_CFUNC_DEF("proxyTarget", 1, proxy_target),
    JS_CFUNC_DEF("remaining", 1, remaining),
    JS_OBJECT_DEF("flags", FLAGS, LENGTH(FLAGS), 0),
};

JSValue make_native(JSContext *context, int argc, char **argv) {
  JSValue native = JS_NewObject(context), words = JS_NewArray(context);
  for (int index = 0; index < argc; index++) JS_SetPropertyUint32(context, words, index, JS_NewString(context, argv[index]));
  JS_SetPropertyStr(context, native, "argv", words);
  JS_SetPropertyStr(context, native, "engineVersion", JS_NewString(context, JS_GetVersion()));
  JS_SetPropertyFunctionList(context, native, MEMBERS, LENGTH(MEMBERS));
  add_system_calls(context, native);
  add_codecs(context, native);
  return native;
}
