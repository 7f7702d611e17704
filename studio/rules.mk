STUDIO_PAGES := bindings-node/lib/studio/pages/index.html

studio/node_modules: studio/package-lock.json
	cd studio && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(STUDIO_PAGES): studio/node_modules studio/index.html studio/vite.config.ts \
		$(shell find studio/src studio/public)
	cd studio && npx vite build

node-package: $(STUDIO_PAGES)

# The pages take their types from the package's declarations.
lint:: node-package studio/node_modules
	cd studio && npx vue-tsc

check:: node-package python-package
	node --test --test-concurrency=2 $(wildcard studio/tests/*.test.js)
