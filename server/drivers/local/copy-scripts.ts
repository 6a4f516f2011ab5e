// The host's own tools make saved layers, since they carry owners, whiteouts and attributes for any user.
import { availableParallelism } from "node:os";
import { leastFileBytes } from "./capacity.ts";
import { stage } from "./spec.ts";
import { allowLongOptions, overlayOptions } from "./stacks.ts";

const MANY_FILES = 2000;

// A list has a line for each file: type, change time, inode, size and path. No program can set a change time.
// `compare` finds what must go from the tree of an older list, and what must come, for `apply` to bring it up to date.
// `total` takes the column of the inode and a formula for the bytes.
// `volatile` spares an overlay the sync of the whole filesystem at its end.
const helpers = String.raw`
${allowLongOptions}
new=$1 room=$2; shift 2
mkdir "$new"
list() { (cd "$1"; find . ! -type s -printf '%n %b %y %C@ %i %s %p\0') >"$new/found"; cut -zd' ' -f3- "$new/found" >"$2"; }
paths() { cut -zd' ' -f5-; }
total() { tr '\0' '\n' | awk '!seen[$'"$1"']++ { n = '"$2"'; sum += n > ${leastFileBytes} ? n : ${leastFileBytes} } END { printf "%.0f", sum }'; }
need() { [ "$1" -le "$room" ] || { echo full; exit; }; }
compare() {
  sort -z "$1" >"$new/old"; sort -z "$2" >"$new/now"
  comm -z13 "$new/old" "$new/now" >"$new/coming"
  for name in old now; do sed -zE 's/^d( [^ ]+){3}/d - - -/' "$new/$name" | sort -zo "$new/$name"; done
  comm -z23 "$new/old" "$new/now" | paths | sort -z >"$new/going"
  coming=$(cut -zd' ' -f3,4 "$new/coming" | total 1 '$2')
}
overlay() {
  mkdir "$new/tree" "$new/work" "$new/view"
  mount -n -t overlay -o "lowerdir=$1,upperdir=$new/tree,workdir=$new/work,${overlayOptions},volatile,nosymfollow" saved "$new/view"
  # On a full disk it comes up read-only.
  [ -w "$new/view" ] || { echo full; exit; }
}
apply() {
  (cd "$2"; xargs -0r rm -rf --) <"$new/going"
  flags="--xattrs --xattrs-include=* --numeric-owner"; set -f
  { printf '.\0'; paths <"$new/coming"; } | sort -zu |
    { tar -C "$1" -c $flags --format=posix --sparse --no-recursion --null -T - || : >"$new/failed"; } |
    tar -C "$2" -xp $flags --same-owner --delay-directory-restore --warning=no-timestamp
  [ ! -e "$new/failed" ]
}
finish() { rm -f "$new/found" "$new/old" "$new/now" "$new/coming" "$new/going"; echo "$1"; }`;

// Making files is work for one core, so a large tree is shared out: the large folders are made first, and their other
// entries copied side by side. Then `apply` gives those folders their attributes, and joins files with several names.
const copy = `
count() { grep -zc '' "$1" || :; }
largest() { (cd "$own"; du -0l --inodes .) | sort -zrn | head -zn 64 | cut -zf2- | sort -z >"$new/old"; }
copy() {
  grep -zv -E '^(1 |[0-9]+ [0-9]+ d )' "$new/found" | cut -zd' ' -f3- >"$new/coming"
  files=$(count "$new/list")
  if [ "$files" -lt ${MANY_FILES} ] || [ "$(count "$new/coming")" -gt $((files / 10)) ]; then
    cp -a --reflink=auto "$own" "$new/tree"; return
  fi
  grep -qzxF . "$new/old"; mkdir "$new/tree"; : >"$new/going"
  (cd "$new/tree"; xargs -0 mkdir -p) <"$new/old"
  (cd "$own"; xargs -0 sh -c 'find "$@" -mindepth 1 -maxdepth 1 -print0' sh) <"$new/old" >"$new/now"
  sort -z "$new/now" | comm -z23 - "$new/old" | shuf -zo "$new/now"
  share=$(($(count "$new/now") / 48 + 1))
  (cd "$own"; xargs -0r -P ${Math.min(8, availableParallelism())} -n $share cp -a --reflink=auto --parents -t "../$new/tree") <"$new/now"
  sed -z 's/^/d - - - /' "$new/old" >>"$new/coming"; apply "$own" "$new/tree"
}`;

// The copy works through a mount that follows no link, whatever a box does to its files meanwhile.
// A write through a shared mapping moves the change time only if its page was clean, so those files are flushed.
export const save = `${helpers}${copy}
own=$1 way=$2 last=$3 lower=$4 id=$5
if [ "$way" = copy ]; then largest & fi
list "$own" "$new/list"; wait
if [ -n "$last" ] && cmp -s "$last/list" "$new/list"; then rm -r "$new"; echo same; exit; fi
bytes=$(cut -zd' ' -f2,5 "$new/found" | total 2 '$1 * 512')
mount -n --bind ../.. ${stage}; mount -n -o remount,bind,nosymfollow ${stage}; cd "${stage}/boxes/$id"
if [ "$way" = copy ]; then
  need "$bytes"; copy
else
  compare "$last/list" "$new/list"; need "$((coming < bytes ? coming : bytes))"
  if [ "$way" = delta ]; then
    overlay "$lower"; apply "$own" "$new/view"
  else
    cp -RlP "$last/tree" "$new/tree"; grep -z '^d' "$new/list" >>"$new/coming"; apply "$own" "$new/tree"
  fi
fi
grep -zF -f - "$new/list" | grep -z '^f' | paths | (cd "$own"; xargs -0r sync -d --)
finish "$bytes"`;

export const merge = `${helpers}
mkdir "$new/all" "$new/empty"; image=\${2:-$new/empty}
mount -n -t overlay -o "ro,nosymfollow,lowerdir=$1:$image,${overlayOptions}" all "$new/all"
overlay "$image"; list "$new/view" "$new/before"; list "$new/all" "$new/after"
compare "$new/before" "$new/after"; need "$coming"; apply "$new/all" "$new/view"
rm "$new/before" "$new/after"; finish "$coming"`;
