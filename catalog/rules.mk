.PHONY: check-catalog

check:: node-package
	node --test --test-concurrency=2 $(wildcard catalog/tests/*.test.js)

# Installs and uses all eight servers. It needs Node 22.12, Git, Chromium and PostgreSQL's server.
check-catalog: node-package
	node --test catalog/tests/all-servers.js
