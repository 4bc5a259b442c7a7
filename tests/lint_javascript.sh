#!/bin/sh
set -eu

if command -v npm >/dev/null; then
    [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --silent --no-audit --no-fund
    npm run --silent lint
elif [ -n "${CI:-}" ]; then
    echo "CI needs Node.js, to lint the JavaScript." >&2
    exit 1
else
    echo "SKIPPED: linting the JavaScript needs Node.js." >&2
fi
