.PHONY: c-library c-header c-programs

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
C_DIR := $(TARGET_DIR)/c
C_PREFIX := $(C_DIR)/chainlesschain-mcp
C_ARCHIVE := $(C_PREFIX)/lib/libchainlesschain_mcp.a
C_SERVERS := $(addprefix $(C_DIR)/,fixture bench)
C_PROGRAMS := $(C_SERVERS) $(addprefix $(C_DIR)/,api-test blocking poll libuv)
# With the addon in the same call, Cargo picks the same features and builds each dependency once.
c-library:
	cargo build --release --locked --package chainlesschain-mcp-node \
		--package chainlesschain-mcp-ffi --package mcp-rust-servers
	ffi/package/stage $(TARGET_DIR)/release $(C_PREFIX)

c-header:
	WRITE_HEADER=1 cargo test --locked --package chainlesschain-mcp-ffi --test header

$(C_ARCHIVE): c-library ;

# Linked as users link: against the staged files, with the flags of the pkg-config file.
$(C_PROGRAMS): $(C_ARCHIVE)
	flags=$$(PKG_CONFIG_PATH="$(C_PREFIX)/lib/pkgconfig:$$PKG_CONFIG_PATH" \
		pkg-config --cflags --libs chainlesschain-mcp-static $(C_NEEDS)) && \
	$(CC) -std=c99 -O2 -g -Wall -Wextra -Werror -pedantic -pthread $(C_EXTRA) \
		-o $@ $(filter %.c,$^) $$flags

$(C_DIR)/fixture: $(wildcard tests/conformance/servers/c/* tests/conformance/servers/*.json)
$(C_DIR)/fixture: C_NEEDS := jansson
$(C_DIR)/fixture: C_EXTRA := -DSCHEMAS='"$(CURDIR)/tests/conformance/servers/"'
$(C_DIR)/bench: bench/servers/c.c
$(C_DIR)/api-test: $(wildcard ffi/tests/c/*)
$(C_DIR)/blocking: examples/c/blocking.c
$(C_DIR)/poll: examples/c/poll.c
$(C_DIR)/libuv: examples/c/libuv.c
$(C_DIR)/libuv: C_NEEDS := libuv

c-programs: $(C_PROGRAMS)

build:: $(C_SERVERS)

# tests/c.test.js and tests/native-examples.test.js run them.
check:: c-programs

lint::
	cargo clippy --locked --package chainlesschain-mcp --no-default-features -- -D warnings

dist:: c-library
	mkdir -p dist
	tar -czf dist/chainlesschain-mcp-c-$$(cat $(C_PREFIX)/VERSION)-$$(uname -sm | tr 'A-Z ' 'a-z-').tar.gz \
		-C $(C_DIR) chainlesschain-mcp
