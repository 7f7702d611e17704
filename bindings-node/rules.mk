.PHONY: node-package

node-package: node_modules
	node bindings-node/scripts/build.js

build:: node-package

# The examples are checked against the package's own declarations, so those are built first.
lint:: node-package
	npx tsc --project tsconfig.json

check:: node-package
	node --test --test-concurrency=2 $(wildcard bindings-node/test/*.test.js)

packages:: node-package $(NOTICES)
	cp $(NOTICES) bindings-node/lib
	rm -rf $(PACKAGES)/*.tgz $(PACKAGES)/npm
	node bindings-node/scripts/pack.js $(PACKAGES)
