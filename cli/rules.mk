check:: node-package
	node --test --test-concurrency=2 $(wildcard cli/tests/*.test.js)
