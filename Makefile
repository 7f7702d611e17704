# Each language adds its own steps to `build`, `lint`, `check` and `packages` from its `rules.mk`.
.PHONY: build run test lint check check-git-installs check-target packages dist bench format
.NOTPARALLEL:
.DEFAULT_GOAL := build

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
PACKAGES := $(TARGET_DIR)/packages
NOTICES := $(TARGET_DIR)/NOTICES

include */rules.mk

run: node-package
	@node examples/notes/server.js --http

# Link-time optimization would more than double the time from cold. Cargo keeps both builds.
QUICK := run test lint check check-git-installs
$(QUICK): export CARGO_PROFILE_RELEASE_LTO := off
$(QUICK): export CARGO_PROFILE_RELEASE_CODEGEN_UNITS := 16

test: lint check
	@node tests/support/needs.js

lint:: node_modules
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx biome ci --error-on-warnings .

check::
	cargo test --locked --package chainlesschain-mcp-core --package chainlesschain-mcp \
		--package chainlesschain-mcp-ffi

# The suites that drive a built server from outside, whatever its language.
check:: build packages
	node --test --test-concurrency=2 $(wildcard tests/*.test.js tests/*/*.test.js)

# Installs the last commit with npm, pip and Cargo. Each compiles it, so `test` leaves this out.
check-git-installs: node_modules .venv/installed
	node --test tests/install/from-git.js

# Lints for another system, after `rustup target add`. Naming a library for the two crates that
# have C code skips their build scripts, which would need that system's C compiler.
TARGET ?= x86_64-pc-windows-msvc
RING = ring_core_$(subst .,_,$(lastword $(subst @, ,$(shell cargo pkgid ring))))_
check-target:
	PYO3_NO_PYTHON=1 cargo clippy --locked --target $(TARGET) \
		$(foreach library,$(RING) mimalloc,--config 'target.$(TARGET).$(library).rustc-link-lib=[]') \
		$(foreach crate,node python ffi,--package chainlesschain-mcp-$(crate)) -- -D warnings

$(NOTICES): Cargo.lock bindings-node/scripts/notices.js
	mkdir -p $(@D)
	node bindings-node/scripts/notices.js >$@.new
	mv $@.new $@

dist: packages
	mkdir -p dist
	cp $(PACKAGES)/*.* dist

bench: build
	bench/run $(BENCH)

format:: node_modules
	cargo fmt --all
	npx biome check --write .

node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
