.PHONY: c-library c-header c-programs

C_DIR := $(TARGET_DIR)/c
C_PREFIX := $(C_DIR)/chainlesschain-mcp
C_ARCHIVE := $(C_PREFIX)/lib/libchainlesschain_mcp.a

# A program whose library is not installed is not built, and its tests say so.
C_FOUND := $(shell node tests/support/needs.js jansson libuv)
C_SERVERS := $(addprefix $(C_DIR)/,bench $(if $(filter jansson,$(C_FOUND)),fixture))
C_PROGRAMS := $(C_SERVERS) $(addprefix $(C_DIR)/,api-test blocking poll $(filter libuv,$(C_FOUND)))

# With the addon in the same call, Cargo picks the same features and builds each dependency once.
c-library:
	cargo build --release --locked --package chainlesschain-mcp-node \
		--package chainlesschain-mcp-ffi --package mcp-rust-servers
	ffi/package/stage $(TARGET_DIR)/release $(C_PREFIX)

c-header:
	WRITE_HEADER=1 cargo test --locked --package chainlesschain-mcp-ffi --test header

$(C_ARCHIVE): c-library ;

# Linked as users link: against the staged files.
$(C_PROGRAMS): $(C_ARCHIVE)
	$(CC) -std=c99 -O2 -g -Wall -Wextra -Werror -pedantic -pthread -I$(C_PREFIX)/include $(C_EXTRA) \
		-o $@ $(filter %.c,$^) $(C_ARCHIVE) $(if $(C_NEEDS),$$(pkg-config --cflags --libs $(C_NEEDS))) \
		$$(sed -n 's/^Libs.private://p' $(C_PREFIX)/lib/pkgconfig/chainlesschain-mcp.pc)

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

# tests/native-examples.test.js runs them.
check:: c-programs

lint::
	cargo clippy --locked --package chainlesschain-mcp --no-default-features -- -D warnings

packages:: c-library $(NOTICES)
	cp $(NOTICES) $(C_PREFIX)
	rm -f $(PACKAGES)/*.tar.gz
	ffi/package/archive $(C_PREFIX) $(PACKAGES)
