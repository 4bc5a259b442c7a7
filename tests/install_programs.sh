#!/bin/sh
# Installs Chromium and PostgreSQL where that needs no password: as root, with apt.
# Elsewhere the tests that need a missing one say so.
set -eu

wanted=""
# The shell takes half the processor time of the whole browser.
command -v chromium-headless-shell >/dev/null || wanted="chromium-headless-shell fonts-noto-cjk"
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ||
    wanted="$wanted postgresql"

if [ -n "$wanted" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted >/dev/null
fi
