# Each target installs what it needs: see hack/setup. `make help` lists them.

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.DEFAULT_GOAL := gangway

# Test clusters that run at once. Argo spends most of its time waiting, so there can be more of them than cores.
WORKERS ?= 4
# For example: make lint FILES="core/base/text.cpp", or make cluster-test TESTS="tests/cluster/test_lab.py -k retry"
FILES ?=
TESTS ?=
# For example: make unit FOLDER=core/planner
FOLDER ?=
PARTS ?=
PREFIX ?= /usr/local
DIST ?= dist
# Where a release's image will be pushed, and where its files will be served.
REGISTRY ?=
DOWNLOAD_URL ?=
SEED ?= 1
RUNS ?= 200
ORDER ?= fair
KEYED_RUNS ?= 300
CREATIONS ?= 10000
FUZZ_SECONDS ?= 600

comma := ,
JOBS ?= $(shell nproc)
PYTHON := PYTHONPATH=hack .tools/venv/bin/python
PYTEST := .tools/venv/bin/pytest --numprocesses=$(WORKERS)
STAND_IN := not slow and not real_kubelet
FOLDER_NAME = $(subst /,_,$(FOLDER:%/=%))

# $(call chosen,SET) is TESTS, or else the tests that tests/cluster/sets lists under that name.
chosen = $(or $(TESTS),@tests/cluster/sets/$(1).txt)

# $(call build,FOLDER,TARGETS,OPTIONS)
define build
	@hack/setup build
	@test -e $(1)/build.ninja || cmake -S . -B $(1) -G Ninja -DGANGWAY_WERROR=ON $(3)
	cmake --build $(1) --parallel $(JOBS) --target $(2)
endef

# $(call sanitized,FOLDER,SANITIZERS)
define sanitized
	$(call build,$(1),all unit_tests,-DGANGWAY_SANITIZE=$(2))
	ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --no-tests=error
	GANGWAY_BIN=$(1)/gangway $(PYTEST) -m "$(STAND_IN)" $(call chosen,sanitizers)
endef

# $(call for_a_node,PARTS) installs them only where a real node can run. Elsewhere its tests say why they are skipped.
define for_a_node
	@if [ -z "$$LAB_KUBECONFIG" ] && $(PYTHON) -m lab.real.support; then hack/setup $(1); fi
endef

.PHONY: bench gangway help format lint unit offline-test smoke cluster-test test test-all older-versions sanitize asan tsan chaos fuzz cluster demo screenshots install static-amd64 static-arm64 dist unit-arm64 portable clean

gangway: ## Build an optimised build/gangway
	$(call build,build,all)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# These two install the rest themselves, once they know whether this machine can run containers.
demo: gangway ## Run six gangs on a small quota, without and with Gangway
	@hack/setup python
	@$(PYTHON) -m lab.demo

cluster: gangway ## Start a local cluster with Gangway, until Ctrl-C
	@hack/setup python
	@$(PYTHON) -m lab.up

screenshots: gangway ## Save pictures of `gangway ui`, one of them for the README
	@hack/setup cluster browser
	@$(PYTHON) -m lab.screenshots

format: ## Format all code, or FILES
	@hack/setup lint
	@$(PYTHON) hack/lint.py --format $(FILES)

lint: ## Run the formatters' checks and the linters on all code, or on FILES
	@hack/setup lint
	$(call build,build,build.ninja)
	@$(PYTHON) hack/lint.py $(FILES)

unit: ## Run the C++ unit and property tests, or only those of FOLDER
	$(call build,build,$(or $(FOLDER_NAME:%=%_test),unit_tests))
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error $(FOLDER_NAME:%=--tests-regex '^%$$')

offline-test: gangway ## Run the tests of the chart, the command line, the manual and the tools, which need no cluster
	@hack/setup python helm prometheus examples
	$(PYTEST) -m "not slow" tests/charts tests/cli tests/docs tests/hack

smoke: gangway ## Run one cluster test of each feature
	@hack/setup cluster
	$(PYTEST) $(call chosen,smoke)

cluster-test: gangway ## Run the tests of offline-test and those on the real cluster, or TESTS
	@hack/setup cluster prometheus browser
	$(call for_a_node,node argo-pods tekton-pods)
	$(PYTEST) -m "not slow" $(TESTS)

test: lint unit cluster-test ## Run lint, unit and cluster-test

test-all: lint unit gangway sanitize older-versions unit-arm64 portable ## Run test, sanitize, older-versions, unit-arm64, portable, and the tests marked slow
	@hack/setup cluster prometheus browser postgres kfp kubeflow gang-schedulers kubernetes-1.35 release-tests
	$(call for_a_node,node argo-pods tekton-pods pytorch)
	$(PYTEST) $(TESTS)

older-versions: gangway ## Run chosen cluster tests on Kueue 0.17, Argo Workflows 3.7 and Tekton 1.16, with the stand-in kubelet
	@hack/setup cluster prometheus browser older-versions
	LAB_VERSIONS=older $(PYTEST) -m "$(STAND_IN)" $(call chosen,older-versions)

sanitize: asan tsan ## Run the unit tests and chosen cluster tests under ASan with UBSan, and under TSan

asan: export UBSAN_OPTIONS ?= print_stacktrace=1
asan:
	@hack/setup cluster prometheus browser
	$(call sanitized,build-asan,address$(comma)undefined)

tsan:
	@hack/setup cluster prometheus browser
	$(call sanitized,build-tsan,thread)

bench: gangway ## Measure what Gangway costs and what it gains, or only PARTS. TRACES names a folder of traces
	$(call build,build,line-simulator)
	@hack/setup bench
	@$(PYTHON) -m bench $(PARTS)

chaos: gangway ## Put RUNS runs, and KEYED_RUNS on concurrency keys, through faults drawn from SEED, and roll the replicas during CREATIONS pod creations
	@hack/setup cluster
	@$(PYTHON) -m chaos --seed=$(SEED) --runs=$(RUNS) --order=$(ORDER) --keyed-runs=$(KEYED_RUNS) --creations=$(CREATIONS)

fuzz: ## Run each fuzzer for FUZZ_SECONDS
	@hack/setup fuzz
	$(call build,build-fuzz,fuzzer,-DGANGWAY_FUZZ=ON -DCMAKE_C_COMPILER=clang-16 -DCMAKE_CXX_COMPILER=clang++-16)
	@tests/fuzz/run build-fuzz $(FUZZ_SECONDS) $(JOBS)

install: gangway ## Install gangway and its kubectl plugin under PREFIX
	cmake --install build --strip --prefix $(PREFIX)

static-amd64 static-arm64: static-%:
	@hack/setup packaging
	$(call build,build-$*,gangway,-DGANGWAY_STATIC=ON -DCMAKE_EXE_LINKER_FLAGS=-s --toolchain $$(realpath .tools/sysroot-$*)/toolchain.cmake)

dist: gangway static-amd64 static-arm64 ## Put a release in DIST, with an image that is named for REGISTRY
	cpack --config build/CPackConfig.cmake -B build/cpack
	$(PYTHON) hack/dist.py $(DIST) --registry=$(REGISTRY) --download-url=$(DOWNLOAD_URL)

unit-arm64: static-arm64 ## Run the unit tests of the arm64 build, under qemu
	@hack/setup release-tests
	$(call build,build-arm64,unit_tests)
	ctest --test-dir build-arm64 --parallel $(JOBS) --output-on-failure

portable: export PATH := $(CURDIR)/.tools/portable/bin:$(PATH)
portable: ## Build with today's compiler and libraries from conda-forge, and run the unit tests
	@hack/setup portable
	$(call build,build-portable,all unit_tests,-DGANGWAY_WERROR=OFF -DCMAKE_PREFIX_PATH=$(CURDIR)/.tools/portable)
	ctest --test-dir build-portable --parallel $(JOBS) --output-on-failure

clean: ## Remove what was built. The cache in ~/.cache/gangway stays
	rm -rf build build-*/ dist .tools
