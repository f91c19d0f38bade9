#!/bin/sh
# A bench script for Radar, which passes a clone of the commit and the file to create.
# Change ./build.sh and ./program to your own.
set -eu
out=$(realpath -m "$2")
cd "$1"
./build.sh
benchdrive -k 20 --metrics time,memory_peak_resident --export-radar "$out" -n program ./program
