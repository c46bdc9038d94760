//! The builtins that are written in jq: those that take filters, have several results, or must work as paths.

pub(super) const DEFINITIONS: &[&str] = &[
    // Selection by kind.
    "def values: select(. != null);",
    "def nulls: select(. == null);",
    r#"def booleans: select(type == "boolean");"#,
    r#"def numbers: select(type == "number");"#,
    r#"def strings: select(type == "string");"#,
    r#"def arrays: select(type == "array");"#,
    r#"def objects: select(type == "object");"#,
    "def iterables: select(. >= []);",
    "def scalars: select(. < []);",
    "def finites: select(isfinite);",
    "def normals: select(isnormal);",
    // Generators. Each recursion is a tail call.
    "def range(stop): range(0; stop);",
    "def range($from; $stop): $from | _count($stop; 1);",
    "def range($from; $stop; $step): $from | _count($stop; $step);",
    "def recurse: ., (.[]? | recurse);",
    "def recurse(next): ., (next | recurse(next));",
    "def recurse(next; keep): recurse(next | select(keep));",
    "def repeat(each): each, repeat(each);",
    "def while(holds; next): select(holds) | (., (next | while(holds; next)));",
    "def until(done; next): if done | not then next | until(done; next) end;",
    "def inputs: _inputs_next[] | (., inputs);",
    r#"def limit($count; source):
        if $count < 0 then error("limit doesn't support negative count") else
            select($count > 0) | label $enough | foreach source as $item (0; . + 1;
                if . < $count then $item else $item, break $enough end)
        end;"#,
    r#"def skip($count; source):
        if $count < 0 then error("skip doesn't support negative count")
        else foreach source as $item (0; . + 1; select(. > $count) | $item) end;"#,
    "def first: .[0];",
    "def last: .[-1];",
    "def last(source): reduce source as $item ([]; [$item]) as $kept | select($kept != []) | $kept[0] as $last | $last;",
    "def nth($place): .[$place];",
    r#"def nth($place; source):
        first(skip(if $place < 0 then error("nth doesn't support negative indices") else $place end; source));"#,
    "def isempty(source): [first(source)] == [];",
    "def any: any(.[]; .);",
    "def any(holds): any(.[]; holds);",
    "def any(source; holds): [first(source | select(holds))] != [];",
    "def all: all(.[]; .);",
    "def all(holds): all(.[]; holds);",
    "def all(source; holds): any(source; holds | not) | not;",
    "def add(source): reduce source as $term (null; . + $term);",
    "def combinations: . as $sets | length as $size
        | def extend: if length < $size then length as $next | $sets[$next][] as $item | . + [$item] | extend end;
        [] | extend;",
    "def combinations(size): [range(size) as $_ | .] | combinations;",
    // Collections.
    "def in(container): . as $key | container | has($key);",
    "def inside(whole): . as $part | whole | contains($part);",
    "def map_values(change): .[] |= change;",
    "def with_entries(change): [to_entries[] | change] | from_entries;",
    "def sort_by(key): _sort_by([.[] | [key]]);",
    "def group_by(key): _group_by([.[] | [key]]);",
    "def unique_by(key): [group_by(key)[][0]];",
    "def min_by(key): _min_by([.[] | [key]]);",
    "def max_by(key): _max_by([.[] | [key]]);",
    "def index($part): indices($part)[0];",
    "def rindex($part): indices($part)[-1];",
    "def transpose: . as $rows | [range([.[] | length] | max // 0) as $column | [$rows[][$column]]];",
    "def walk(change): if . >= {} then .[] |= walk(change) elif . >= [] then [.[] | walk(change)] end | change;",
    "def IN(candidates): . as $wanted | any(candidates; . == $wanted);",
    "def IN(source; candidates): any(source == candidates; .);",
    "def INDEX(key): INDEX(.[]; key);",
    "def INDEX(source; key): reduce (source | [., (key | tostring)]) as $found ({}; .[$found[1:][]] = $found[0]);",
    "def JOIN($table; key): [JOIN($table; .[]; key)];",
    "def JOIN($table; source; key): source | [., $table[key]];",
    "def JOIN($table; source; key; merge): JOIN($table; source; key) | merge;",
    // Paths and streams.
    "def del(doomed): delpaths([path(doomed)]);",
    "def paths: path(.[]? | ..);",
    "def paths(holds): path(.. | select(holds)) | select(length > 0);",
    "def pick(wanted): reduce (path(wanted) as $path | [$path, getpath($path)]) as [$path, $value]
        (null; setpath($path; $value));",
    "def tostream:
        def events($at):
            if . < [] or length == 0 then [$at, .]
            else keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($at + [$key])), [$at + $keys[-1:]] end;
        events([]);",
    "def fromstream(events):
        foreach events as $event ([false, null];
            if .[0] then [false, null] end
            | if $event | length == 2 then setpath([1] + $event[0]; $event[1]) end
            | .[0] = (($event | length) + ($event[0] | length) == 2);
            select(.[0])[1]);",
    "def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];",
    // Strings and regexes.
    "def trimstr($edge): ltrimstr($edge) | rtrimstr($edge);",
    "def test($regex): _regex_and_flags($regex) as [$pattern, $flags] | test($pattern; $flags);",
    "def match($regex): _regex_and_flags($regex) as [$pattern, $flags] | match($pattern; $flags);",
    "def match(pattern; flags): _matches(pattern; flags)[];",
    "def capture($regex): match($regex) | _named_groups;",
    "def capture(pattern; flags): match(pattern; flags) | _named_groups;",
    "def scan($pattern): scan($pattern; null);",
    r#"def scan($pattern; $flags):
        _matches($pattern; "g" + $flags)[] | if .captures == [] then .string else [.captures[].string] end;"#,
    r#"def split($pattern; $flags): _cut($pattern; "g" + $flags)[0];"#,
    "def splits($pattern): split($pattern; null)[];",
    "def splits($pattern; $flags): split($pattern; $flags)[];",
    r#"def sub($pattern; replacement): sub($pattern; replacement; "");"#,
    "def sub($pattern; replacement; $flags):
        _cut($pattern; $flags) as [$gaps, $groups] | _splice($gaps; [$groups[] | [replacement]])[];",
    r#"def gsub($pattern; replacement): sub($pattern; replacement; "g");"#,
    r#"def gsub($pattern; replacement; flags): sub($pattern; replacement; flags + "g");"#,
    // Dates and diagnostics.
    r#"def todate: strftime("%Y-%m-%dT%H:%M:%SZ");"#,
    r#"def fromdate: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;"#,
    "def todateiso8601: todate;",
    "def fromdateiso8601: fromdate;",
    r#"def debug: ("\(["DEBUG:", .])\n" | stderr) as $_ | .;"#,
    "def debug(messages): [messages | debug] as $_ | .;",
    "def halt_error: halt_error(5);",
];
