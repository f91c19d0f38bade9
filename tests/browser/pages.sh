#!/bin/bash
# Writes a page of each kind into the current folder, from runs of the benchdrive on the PATH.
# Usage: pages.sh HOSTILE-TEXT
set -eu
hostile=$1

# ./kernel NANOSECONDS [UNITS] states that time, with noise between launches and within each.
cat >kernel <<'END'
#!/bin/bash
t=$(($1 + $1 * (RANDOM % 20) / 1000)) samples=
for _ in {1..12}; do samples+=,$((t + t * (RANDOM % 100) ** 2 / 300000))e-9; done
work=${2:+,\"work\":{\"amount\":$2,\"unit\":\"${UNIT:-point}\"\}}
echo "{\"samples_seconds\":[${samples#,}],\"verified\":true$work}" >&"$BENCHDRIVE_FD"
END
cat >transform <<'END'
#!/bin/bash
n=$((${2/^/**})) workers=${3:-1}
case $1 in plain) t=$((9 * n + 200)) ;; simd) t=$((3 * n + 9000)) ;; *) t=$((7 * n + 2000)) ;; esac
if [ "${4:-}" = spread ]; then t=$((t + t * (workers - 1) / 40)); fi
exec ./kernel $((t / 12 + t * 11 / 12 / workers)) "$n"
END
chmod +x kernel transform

page() {
  local name=$1 expected=$2 status=0
  shift 2
  benchdrive "$@" --export-html "$name.html" >"$name.log" 2>&1 || status=$?
  if [ "$status" != "$expected" ]; then cat "$name.log" && exit 1; fi
}

page one 0 -k 30 'sleep 0.002'
page two 3 -k 20 --fail-above 3 -n before './kernel 81000000' -n after './kernel 88000000' --export-svg plots
# Medians far apart, each drawn against its own, on an axis with wide labels such as +10%.
page apart 0 -k 20 -n small "bash -c './kernel \$((1000 + RANDOM % 300))'" -n large './kernel 90000'
page failures 1 -k 8 --keep-going --timeout 2s './kernel 5000' './kernel 4000' 'ls /no/such/folder' 'sleep 60'
page sweep 0 -k 12 -L backend plain,simd,table -L size '2^8..2^14' -n ntt './transform {backend} {size}' --export-svg plots
page workers 0 -k 10 --preset none -L backend plain,simd -L workers 1,2,4,8 -L placement close,spread \
  --single-thread-reference plain -n ntt './transform {backend} 2^20 {workers} {placement}' --export-svg plots
for step in 1 2 3 4 5; do
  benchdrive -k 8 --axis none -n parse "./kernel $((step < 4 ? 2000000 : 2600000))" \
    -n render "./kernel $((900000 - 9000 * step))" --out "day$step" >/dev/null
done
page compare 0 compare day1 day5
page history 0 report day1 day2 day3 day4 day5
page hostile 1 -k 8 --keep-going --env 'UNIT=<i>unit' -L '<u>size' 1,2,4 --export-svg plots \
  -n "$hostile" './kernel 1000 8' -n "$(printf 'long%.0s' {1..60})" './kernel 2000 8' \
  -n $'escape \e[31m \xe2\x80\xae' "sh -c 'echo \"<script>alert(2)</script>\" >&2; exit 1'"
