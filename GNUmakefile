INSTALL := internal/lab/install.sh
TOOLS := $(CURDIR)/.tools/bin
PINNED := PATH="$(TOOLS):$$PATH"
# The demo takes the user's own CLI. The tests take the pinned ones.
CLI ?= $(shell command -v terraform || command -v tofu || echo "$(TOOLS)/terraform")
TESTFLAGS ?=

.PHONY: build demo lab demo-tools test lint docs docs-check

build:
	CGO_ENABLED=0 go build -o bin/ .

demo: demo-tools
	@go run ./internal/lab/demo -cli "$(CLI)"

lab: demo-tools
	@go run ./internal/lab/demo -cli "$(CLI)" -stay

demo-tools:
	@$(INSTALL) ironic $(if $(filter $(TOOLS)/%,$(CLI)),terraform)

test:
	@$(INSTALL) ironic keystone inspector libvirt sshd race terraform tofu
	$(PINNED) CGO_ENABLED=1 go test -race -count=1 -timeout=22m -parallel=4 $(TESTFLAGS) ./...

lint:
	@$(INSTALL) golangci-lint ruff mypy terraform
	CGO_ENABLED=0 go build ./...
	go vet ./...
	go mod tidy -diff
	$(TOOLS)/golangci-lint run
	$(TOOLS)/terraform fmt -check -recursive -diff examples internal
	cd internal/lab && $(TOOLS)/ruff check && $(TOOLS)/ruff format --check && /usr/bin/python3 -m mypy assets

DOCS ?= docs
docs:
	@$(INSTALL) terraform
	$(PINNED) CHECKPOINT_DISABLE=1 go tool tfplugindocs generate --provider-name ironic --rendered-website-dir $(DOCS) >/dev/null

docs-check:
	@$(MAKE) --no-print-directory docs DOCS=.tools/docs
	@diff -r docs .tools/docs || { echo "docs/ is out of date: run make docs"; exit 1; }
