.DEFAULT_GOAL := help
.PHONY: help build run test test-postgres test-disk test-s3 test-deploy test-packages test-upgrade dist soak lint vulncheck bench fuzz clean need-server need-node

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 10s

# The soak has PARTS parts, each of MESSAGES and FAULTS, and runs TOGETHER of them at once.
SEED     ?= 1
PARTS    ?= 2
TOGETHER ?= 2
MESSAGES ?= 500000
FAULTS   ?= 55

# test-upgrade begins with the commit FROM, or with the program FROM_PROGRAM.
FROM         ?= c5a6c57
FROM_PROGRAM ?= bin/from/$(FROM)/duepost

# RACE=-race adds the race detector, for which every dependency is compiled a second time.
# It leaves out SQLite's translated C, which it would slow past duepost's own timeouts. Leave out no
# package that uses sync.Map: the linker may pick its copy for all, and false races are then reported.
RACE ?=
# Watched tests are bound by the CPU, and more at once would only bring each nearer to a timeout.
PARALLEL   := $(if $(RACE),6,16)
RACE_FLAGS := $(if $(RACE),$(RACE) -gcflags='modernc.org/sqlite/lib=-race=false -d=checkptr=0')

# Where scripts/need.sh puts a Node if the system's is too old.
export PATH := $(CURDIR)/bin/node/bin:$(PATH)

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),bin/golangci-lint)

GOVULNCHECK_VERSION := v1.10.0
VULNDB ?= https://vuln.go.dev

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/duepost
	CGO_ENABLED=0 go build -ldflags "-X main.version=$(VERSION)" -o bin/duepost ./cmd/duepost

run: build ## Install what is missing, build, and run duepost dev
	@[ -n "$$REDIS_URL" ] || grep -Eqs '^ *(export +)?REDIS_URL *=.*://' .env || scripts/need.sh server
	@exec bin/duepost dev

# e2e and faults start many processes, so each has the machine to itself. They drive
# the built binary, which the race detector would not see into. lint runs vet.
test: need-server node_modules/.package-lock.json ## Install what is missing and run the tests
	@scripts/need.sh curl chromium postgres
	go test -vet=off $(RACE_FLAGS) -parallel $(PARALLEL) $$(go list ./... | grep -Ev '/(e2e|faults)$$')
	go test -vet=off -parallel 4 -timeout 20m ./e2e
	go test -vet=off -parallel 8 -timeout 20m ./faults
	go -C bench test ./...

# Every package whose tests can reach the database, except those that drive the built binary.
test-postgres: need-server ## Run the tests that use a database on PostgreSQL with pgvector, which micromamba installs if need be
	programs=$$(scripts/pgvector.sh) && PATH="$$programs:$$PATH" \
		DUEPOST_TEST_DATABASE=postgres go test -vet=off -tags pgvector $(RACE_FLAGS) -parallel $(PARALLEL) -timeout 20m $$(go list -test \
		-f '{{range .Deps}}{{if eq . "github.com/duepost/duepost/internal/database"}}{{$$.ImportPath}}{{end}}{{end}}' ./... | \
		sed -n 's/\.test$$//p' | grep -Ev '/(e2e|faults)$$')

soak: need-server ## Deliver 1,000,000 messages through 110 faults; see PARTS, MESSAGES, FAULTS and SEED
	@scripts/need.sh postgres
	go test ./faults -run '^TestSoak$$' -v -count 1 -timeout 0 -parallel $(TOGETHER) -soak.parts $(PARTS) \
		-soak.messages $(MESSAGES) -soak.faults $(FAULTS) -soak.margin 5s -soak.seed $(SEED)

test-upgrade: need-server node_modules/.package-lock.json $(FROM_PROGRAM) ## Upgrade three nodes under load, from the commit FROM (the last release)
	@scripts/need.sh postgres
	go test -vet=off -tags upgrade ./faults -run '^TestRollingUpgrade$$' -v -count 1 -upgrade.from "$(abspath $(FROM_PROGRAM))"

test-disk: need-server ## Fill a small disk under the embedded store and SQLite (Linux, with user namespaces)
	go test -tags tmpfs -run '^TestDisk' ./faults

test-s3: need-server ## Test backups on a real S3 server, which micromamba installs if weed is not on PATH
	@command -v weed >/dev/null || [ -x bin/seaweedfs/bin/weed ] || micromamba create -y -q -p "$(CURDIR)/bin/seaweedfs" --override-channels -c conda-forge seaweedfs
	PATH="$$PATH:$(CURDIR)/bin/seaweedfs/bin" go test -vet=off -tags s3 -run '^TestS3$$' ./e2e

test-deploy: need-server ## Test the compose file and the alert rules (Linux, as root)
	deploy/test.sh

test-packages: need-server ## Install the .deb and `go install` outside the checkout, and run both (Debian)
	packaging/test.sh

dist: ## Build the archives and .deb packages into dist/
	packaging/build.sh $(VERSION)

lint: $(GOLANGCI_LINT) node_modules/.package-lock.json ## Install what is missing and lint the Go, Lua and JavaScript
	@scripts/need.sh luacheck
	go vet ./...
	go -C bench vet ./...
	$(GOLANGCI_LINT) run
	cd bench && $(abspath $(GOLANGCI_LINT)) run
	luacheck --quiet internal workflow scheduler
	npm run --silent lint

vulncheck: ## List the known vulnerabilities that duepost reaches when built with this Go; VULNDB is the database
	go run golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION) -db $(VULNDB) ./cmd/duepost

bench: build need-server bench/node_modules/.package-lock.json ## Measure beside asynq and BullMQ; BENCHFLAGS=-h lists the options
	go -C bench build -o ../bin/bench .
	@cd bench && ../bin/bench $(BENCHFLAGS)

fuzz: need-server ## Run each fuzz target for FUZZTIME (10s)
	@scripts/fuzz.sh $(FUZZTIME)

clean: ## Remove what was built or downloaded; data and .env stay
	rm -rf bin dist node_modules bench/node_modules

need-server:
	@scripts/need.sh server

need-node:
	@scripts/need.sh node npm

node_modules/.package-lock.json: package.json package-lock.json | need-node
	npm ci --no-audit --no-fund

bench/node_modules/.package-lock.json: bench/package.json bench/package-lock.json | need-node
	cd bench && npm ci --no-audit --no-fund

bin/from/%/duepost:
	@git cat-file -e '$*^{commit}' || { echo "This checkout lacks the commit $*: fetch its history, or set FROM_PROGRAM." >&2; exit 1; }
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive $* | tar -x -C $(@D)/source
	go -C $(@D)/source build -buildvcs=false -o ../duepost ./cmd/duepost
	rm -rf $(@D)/source

bin/golangci-lint:
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
