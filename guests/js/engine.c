// QuickJS itself, with the two things that need its internals.

// WebAssembly keeps its call stack out of a program's sight, and QuickJS measures the other one, in linear memory, which
// some of its recursive functions never touch. So each function that checks the depth is made to take some of it.
#define __builtin_frame_address(level) ({ volatile char room[CHECKED_FRAME]; room[0] = 0; (void *)room; })
#define CHECKED_FRAME 96

#include "quickjs.c"

#include "native.h"

JSValue remaining_items(JSContext *context, JSValue iterator) {
  int is_set = JS_GetClassID(iterator) == JS_CLASS_SET_ITERATOR;
  JSMapIteratorData *cursor = JS_GetOpaque2(context, iterator, JS_CLASS_MAP_ITERATOR + is_set);
  if (!cursor) return JS_EXCEPTION;
  JSValue items = JS_NewArray(context);
  bool gives_pairs = cursor->kind == JS_ITERATOR_KIND_KEY_AND_VALUE;
  uint32_t count = 0;
  JS_SetPropertyUint32(context, items, count++, JS_NewBool(context, gives_pairs));
  JSMapState *map = JS_GetOpaque(cursor->obj, JS_CLASS_MAP + is_set);
  if (!map) return items;
  struct list_head *link = cursor->cur_record ? cursor->cur_record->link.next : map->records.next;
  for (; link != &map->records; link = link->next) {
    JSMapRecord *record = list_entry(link, JSMapRecord, link);
    if (record->empty) continue;
    JSValue pair[] = {record->key, is_set ? record->key : record->value};
    JSValue item = gives_pairs ? js_create_array(context, 2, pair) : js_dup(pair[cursor->kind != JS_ITERATOR_KIND_KEY]);
    JS_SetPropertyUint32(context, items, count++, item);
  }
  return items;
}
