INSTALL := internal/lab/install.sh
TOOLS := $(CURDIR)/.tools/bin
PINNED := PATH="$(TOOLS):$$PATH"
# The demo takes the user's own CLI. The tests take the pinned ones.
CLI ?= $(shell command -v terraform || command -v tofu || echo "$(TOOLS)/terraform")
TESTFLAGS ?=
BENCH ?= .
PAIRS ?= 5

.PHONY: build demo lab demo-tools test test-cloud-init bench lint docs docs-check

build:
	CGO_ENABLED=0 go build -o bin/ .

demo: demo-tools
	@go run ./internal/lab/demo -cli "$(CLI)"

lab: demo-tools
	@go run ./internal/lab/demo -cli "$(CLI)" -stay

demo-tools:
	@$(INSTALL) ironic $(if $(filter $(TOOLS)/%,$(CLI)),terraform)

test:
	@$(INSTALL) ironic keystone nova inspector libvirt sshd ansible race terraform tofu
	$(PINNED) CGO_ENABLED=1 go test -race -count=1 -timeout=22m -parallel=4 $(TESTFLAGS) ./...

test-cloud-init:
	@$(INSTALL) ironic libvirt sshd cloud-guest race terraform tofu
	$(PINNED) CGO_ENABLED=1 go test -race -count=1 -timeout=30m -tags cloudinit -run RealCloudInit $(TESTFLAGS) ./internal/acceptance

bench:
	@$(INSTALL) ironic libvirt sshd ansible bench terraform
	$(PINNED) go test -timeout=1h -run '^$$' -bench '$(BENCH)' -benchtime=$(PAIRS)x ./internal/benchmark

lint:
	@$(INSTALL) golangci-lint ruff mypy terraform
	CGO_ENABLED=0 go build ./...
	go vet -tags cloudinit ./...
	go mod tidy -diff
	$(TOOLS)/golangci-lint run --build-tags cloudinit
	$(TOOLS)/terraform fmt -check -recursive -diff examples internal
	cd internal/lab && $(TOOLS)/ruff check && $(TOOLS)/ruff format --check && /usr/bin/python3 -m mypy assets

DOCS ?= docs
docs:
	@$(INSTALL) terraform
	$(PINNED) CHECKPOINT_DISABLE=1 go tool tfplugindocs generate --provider-name ironic --rendered-website-dir $(DOCS) >/dev/null

docs-check:
	@$(MAKE) --no-print-directory docs DOCS=.tools/docs
	@diff -r docs .tools/docs || { echo "docs/ is out of date: run make docs"; exit 1; }
