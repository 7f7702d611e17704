.PHONY: soak check-limits

# Each takes minutes, so `test` leaves them out. MCP_TEST_LANGUAGES=node,c picks languages.
soak: build
	node --test --test-reporter=spec tests/soak/soak.js

check-limits: build
	node --test --test-reporter=spec tests/limits/messages.test.js tests/limits/capacity.js
