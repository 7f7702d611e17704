# Each language adds its own steps to `build`, `lint`, `check` and `dist` from its `rules.mk`.
.PHONY: build run test lint check dist bench format
.NOTPARALLEL:
.DEFAULT_GOAL := build

-include */rules.mk

run: node-package
	@node examples/notes/server.js --http

# Link-time optimization would more than double the time from cold. Cargo keeps both builds.
run test lint check: export CARGO_PROFILE_RELEASE_LTO := off
run test lint check: export CARGO_PROFILE_RELEASE_CODEGEN_UNITS := 16
test: lint check

lint:: node_modules
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx biome ci --error-on-warnings .

check::
	cargo test --locked --package chainlesschain-mcp-core --package chainlesschain-mcp \
		--package chainlesschain-mcp-ffi

# The suites that drive a built server from outside, whatever its language.
check:: build
	node --test --test-concurrency=2 $(wildcard tests/*.test.js tests/*/*.test.js)

bench: build
	bench/run $(BENCH)

format:: node_modules
	cargo fmt --all
	npx biome check --write .

node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
