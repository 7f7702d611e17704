.PHONY: fuzz

FUZZ_SECONDS ?= 600

fuzz:
	for target in lines envelope http template state options; do \
		fuzz/run $$target $(FUZZ_SECONDS) || exit; \
	done

check::
	cargo test --locked --package mcp-fuzz
