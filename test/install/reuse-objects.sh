#!/bin/sh
# A compiler launcher for CMake. It links each output to the one in CHECKOUT_BUILD, which `npm test` has just
# compiled from the same sources, and so saves minutes. Where that folder lacks one, it runs the compiler.
for argument; do
  [ "$previous" = -o ] && output=$argument
  previous=$argument
done
if [ -f "$CHECKOUT_BUILD/$output" ]; then exec ln -sf "$CHECKOUT_BUILD/$output" "$output"; fi
exec "$@"
