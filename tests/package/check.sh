#!/usr/bin/env bash
# Usage: check.sh tutorial|server_tutorial|server_search|archives|fetched SOURCE_DIR BUILD_DIR COMPILER
set -euo pipefail
source_dir=$2
build_dir=$3
export CXX=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "$*" >&2
  exit 1
}

# Each line of the page's console blocks that follows `$ COMMAND` must be in what it prints. A third
# argument is a sed script that both go through.
check_shown() {
  local command=$1 expected_status=$2 blur=${3:-} status=0 line shown=0
  $command 2>&1 | sed -E "$blur" >printed || status=$?
  ((status == expected_status)) || fail "$command ended with $status: $(cat printed)"
  while IFS= read -r line; do
    grep -qF -- "$line" printed || fail "$command did not print \"$line\": $(cat printed)"
    shown=$((shown + 1))
  done < <(awk -v start="\$ $command" \
    '/^(\$ |```)/ { on = $0 == start; next } on && NF && $0 != "..."' README.md | sed -E "$blur")
  ((shown > 0)) || fail "the tutorial shows no output of $command"
}

# The case must fail, with causes that lead back and a story that has all its decisions.
check_story() {
  DERAIL=$1 python3 -B "$source_dir/tests/programs/stories.py" "$2"
}

# With its bug in, no harmless statement at any of four places may make a case of the outbox pass:
# neither the tutorial's own, nor one that names its crash by time.
check_harmless_edits() {
  local place sql case status
  cp outbox.cpp unedited.cpp
  sed -i -e '1a #define EDIT(place) if (const char* sql = getenv(#place)) run(sql);' \
    -e '/CREATE TABLE/a EDIT(AT_OPENING)' -e '/"BEGIN;/i EDIT(BEFORE_ORDER)' \
    -e '/"BEGIN;/a EDIT(AFTER_ORDER)' -e '/"DELETE FROM/i EDIT(BEFORE_DELETE)' outbox.cpp
  (($(grep -c '^EDIT' outbox.cpp) == 4)) || fail "the outbox has no places for the edits"
  cmake --build build --target shop-sim
  for place in AT_OPENING BEFORE_ORDER AFTER_ORDER BEFORE_DELETE; do
    for sql in 'SELECT count(*) FROM orders' 'CREATE INDEX IF NOT EXISTS by_id ON orders (id)' \
      'CREATE TABLE IF NOT EXISTS audit (id); INSERT INTO audit VALUES (1)' \
      'PRAGMA user_version = 7' 'VACUUM'; do
      for case in cases/order-lost.toml "$source_dir/tests/package/order-lost-by-time.toml"; do
        status=0
        env "$place=$sql" build/shop-sim replay "$case" >printed || status=$?
        if ((status != 1)) || ! grep -q 'order lost' printed; then
          fail "$case ended with $status, given $sql $place: $(cat printed)"
        fi
      done
    done
  done
  cp unedited.cpp outbox.cpp
}

tutorial() {
  cmake --install "$build_dir" --prefix prefix >/dev/null
  cp -r prefix/share/doc/derail/docs/tutorial .
  cd tutorial
  cmake -B build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" \
    -DCMAKE_CXX_FLAGS='-Wall -Wextra -Wno-missing-field-initializers -Werror'
  cmake --build build -j 2
  ctest --test-dir build --output-on-failure --no-tests=error
  check_shown 'build/shop-sim replay cases/order-lost.toml' 0

  git apply --reverse fix.patch
  cmake --build build --target shop-sim shop-tests
  check_shown 'build/shop-sim run --seeds 1000 --set faults.disk=off' 1
  check_shown 'build/shop-sim replay cases/order-lost.toml --html order.html' 1
  check_story build/shop-sim cases/order-lost.toml
  if ctest --test-dir build -R '^shop$'; then fail "the tutorial's tests pass with its bug"; fi
  check_harmless_edits

  git apply fix.patch
  git apply --reverse sync.patch
  cmake --build build --target shop-sim shop-tests
  check_shown 'build/shop-sim run --seeds 500' 1
  check_shown 'build/shop-sim replay cases/commit-lost.toml' 1
  check_story build/shop-sim cases/commit-lost.toml
  if ctest --test-dir build -R '^shop$'; then fail "the tutorial's tests pass with a lost commit"; fi
}

# Steps, times and seeds depend on the machine's Python.
without_numbers='s/[0-9][0-9.,]*(ms|us|s)?/N/g; s/ runs/ run/; s/ +/ /g'

enter_server_tutorial() {
  cmake --install "$build_dir" --prefix prefix >/dev/null
  PATH=$scratch/prefix/bin:$PATH
  cp -r prefix/share/doc/derail/docs/server-tutorial .
  cd server-tutorial
  git apply --reverse fix.patch
}

server_tutorial() {
  enter_server_tutorial
  check_shown 'derail replay cases/put-lost.toml --html put.html' 1 "$without_numbers"
  check_story "$(command -v derail)" cases/put-lost.toml
  git apply fix.patch
  check_shown 'derail replay cases/put-lost.toml' 0
  check_shown 'derail run store.toml --seeds 20' 0
}

# This step of that tutorial is apart, since its shrinking takes most of a minute.
server_search() {
  enter_server_tutorial
  check_shown 'derail run store.toml --seeds 200 --fail-fast' 1 "$without_numbers"
}

archives() {
  cpack --config "$build_dir/CPackConfig.cmake" -B . -G TGZ
  mkdir tar && tar -xzf derail-*.tar.gz -C tar --strip-components 1
  tar/bin/derail run tar/share/derail/scenarios/partitions.toml --seeds 20
  if grep -rlE "(^|[^}[:alnum:]])$source_dir" tar/lib*/cmake; then
    fail "the package names the checkout"
  fi
  if grep -rn '#include.*/internal/' tar/include; then fail "that header is not installed"; fi

  command -v dpkg-deb >/dev/null || return 0
  cpack --config "$build_dir/CPackConfig.cmake" -B . -G DEB
  dpkg-deb --extract derail_*.deb unpacked
  unpacked/usr/bin/derail run broadcast --seeds 20
  test -n "$(find unpacked/usr/lib -name derail-config.cmake)"
}

fetched() {
  local commit
  commit=$(git -C "$source_dir" rev-parse HEAD) || exit 77
  cp -r "$source_dir/tests/package/fetched" project
  cmake -S project -B build -G Ninja -DCMAKE_BUILD_TYPE=Unoptimised \
    -DDERAIL_URL="file://$source_dir" -DDERAIL_TAG="$commit"
  cmake --build build -j 2
  build/my-sim run --seeds 20
  if ninja -C build -t commands my-sim | grep 'project/greeting.cpp' | grep -E ' -(W|O|f)'; then
    fail "derail's flags reached the user's code"
  fi
  if find build -name '*.o' | grep -E '/(tests|bench|model|laws|scenarios)/'; then
    fail "more was built than the project links"
  fi
}

case $1 in
  tutorial) tutorial ;;
  server_tutorial) server_tutorial ;;
  server_search) server_search ;;
  archives) archives ;;
  fetched) fetched ;;
  *) fail "there is no check $1" ;;
esac
