INSTALL := internal/lab/install.sh
TIER := internal/tiers/run.sh
TOOLS := $(CURDIR)/.tools/bin
PINNED := PATH="$(TOOLS):$$PATH"
# The demo takes the user's own CLI. The tests take the pinned ones.
CLI ?= $(shell command -v terraform || command -v tofu || echo "$(TOOLS)/terraform")
TESTFLAGS ?=
BENCH ?= .
PAIRS ?= 1
SEED ?= 1-200
FUZZTIME ?= 10s

.PHONY: build install dist demo lab demo-cluster lab-cluster demo-tools unit test test-labs test-all test-tools lab-tools test-cloud-init soak fuzz bench lint-tools lint docs docs-check

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ .

install:
	@scripts/install.sh

dist:
	@$(INSTALL) goreleaser
	@$(PINNED) scripts/dist.sh

# Ctrl-C must reach the demo alone: go run, or a shell that waits, would turn it into a failure.
DEMO = go build -o .tools/demo ./internal/lab/demo && exec .tools/demo -cli "$(CLI)"

demo: demo-tools
	@$(DEMO)

lab: demo-tools
	@$(DEMO) -stay

demo-cluster lab-cluster: demo-tools
	@$(INSTALL) trixie agent libvirt sshd ipmi
	@$(DEMO) -cluster $(if $(filter lab-%,$@),-stay)

demo-tools:
	@$(INSTALL) ironic $(if $(filter $(TOOLS)/%,$(CLI)),terraform)

unit:
	@$(TIER) unit $(TESTFLAGS)

# A test that TESTFLAGS names may be of any tier.
ifeq ($(findstring -run,$(TESTFLAGS)),)
test: test-tools
	@$(PINNED) CGO_ENABLED=1 $(TIER) core $(TESTFLAGS)
else
test: test-all
endif

test-labs: lab-tools
	@$(PINNED) $(TIER) labs $(TESTFLAGS)

test-all: lab-tools
	@$(INSTALL) ansible cloud-guest goreleaser gpg kubernetes sudo
	@$(PINNED) CGO_ENABLED=1 $(TIER) all $(TESTFLAGS)

test-tools:
	@$(INSTALL) $(or $(IRONIC),trixie bookworm) libvirt sshd race jq terraform tofu

lab-tools: test-tools
	@$(INSTALL) trixie bookworm agent ipmi mariadb

test-cloud-init:
	@$(INSTALL) ironic trixie agent ipmi libvirt sshd cloud-guest race terraform tofu
	$(PINNED) CGO_ENABLED=1 go test -race -count=1 -timeout=1h -tags cloudinit -run StockImage $(TESTFLAGS) ./internal/acceptance

soak:
	@$(INSTALL) ironic libvirt sshd terraform tofu
	cd internal/soak && $(PINNED) go test -timeout=2h -parallel=6 $(TESTFLAGS) -seeds=$(SEED)

# go test takes one fuzz target at a time.
fuzz:
	@grep -roE '^func Fuzz\w+' --include='*_test.go' internal | while IFS=': ' read -r file _ target; do \
		echo "$$target in $$file"; go test -run '^$$' -fuzz "^$$target$$" -fuzztime=$(FUZZTIME) "./$${file%/*}" || exit; done

bench:
	@$(INSTALL) ironic libvirt sshd ansible bench terraform
	$(PINNED) go test -v -timeout=12h -run '^$$' -bench '$(BENCH)' -benchtime=$(PAIRS)x ./internal/benchmark

# golangci-lint caches findings with their paths. Those of another checkout escape every exclusion.
LINT_CACHE := $(CURDIR)/.cache/golangci-lint

lint-tools:
	@$(INSTALL) golangci-lint actionlint ruff mypy terraform

lint: lint-tools
	CGO_ENABLED=0 go build -trimpath ./...
	go vet -tags cloudinit ./...
	go mod tidy -diff
	GOLANGCI_LINT_CACHE="$(LINT_CACHE)" $(TOOLS)/golangci-lint run --build-tags cloudinit
	$(TOOLS)/terraform fmt -check -recursive -diff examples internal
	$(TOOLS)/actionlint -shellcheck= -pyflakes= .github/workflows/*.yml
	cd internal/lab && $(TOOLS)/ruff check && $(TOOLS)/ruff format --check && /usr/bin/python3 -m mypy assets

DOCS ?= docs
docs:
	@$(INSTALL) terraform
	go run ./internal/diagram >.tools/states.txt
	$(PINNED) CHECKPOINT_DISABLE=1 go tool tfplugindocs generate --provider-name ironic --rendered-website-dir $(DOCS) >/dev/null

docs-check:
	@$(MAKE) --no-print-directory docs DOCS=.tools/docs
	@diff -r docs .tools/docs || { echo "docs/ is out of date: run make docs"; exit 1; }
