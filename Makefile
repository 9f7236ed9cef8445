GO ?= go
LINT ?= golangci-lint

.PHONY: build demo test test-integration test-peers test-spark lint lint-python bench generate

build:
	CGO_ENABLED=0 $(GO) build -o bin/sluice ./cmd/sluice

demo:
	$(GO) run ./bench/demo

# Go's test cache does not see SLUICE_CPU, hence -count=1.
test:
	$(GO) test ./...
	SLUICE_CPU=portable $(GO) test -count=1 . ./bench/...

# Needs PostgreSQL's and MariaDB's programs and SeaweedFS's weed; the tests start servers of their own on loopback.
# ZooKeeper is Debian's, or the one that ZOOKEEPER_CLASSPATH names, and needs java.
# SLUICE_KILLS sets how many loads of each server are killed.
test-integration:
	$(GO) test -count=1 -tags integration . ./bridge/postgres ./bridge/mysql ./scan/s3 ./cmd/sluice
	$(GO) test -count=1 -tags integration -run ZooKeeper ./bridge/openmldb

# Compares answers with DuckDB's, and needs a C compiler.
test-peers:
	cd bench/peers && $(GO) test -count=1 -timeout 60m

# Needs PostgreSQL's programs. The script installs pyspark, ruff and mypy from conda-forge, once.
test-spark:
	folder=$$(integrations/spark/environment.sh) && SLUICE_SPARK=$$folder $(GO) test -count=1 -tags integration ./integrations/spark

lint-python:
	bin=$$(integrations/spark/environment.sh)/bin && $$bin/ruff check --no-cache && $$bin/ruff format --no-cache --check && \
		$$bin/mypy --strict --cache-dir=/dev/null integrations/spark bench/spark

lint:
	$(LINT) run ./...
	cd vector/kernel/generate && $(LINT) run ./...
	cd bench/peers && $(LINT) run ./...
	$(GO) vet -tags purego ./vector/...
	GOARCH=arm64 $(GO) vet ./vector/...

bench:
	$(GO) test -run '^$$' -bench . ./bench/...

generate:
	$(GO) generate ./...
