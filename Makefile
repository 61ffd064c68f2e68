# The front door. Each target installs what it lacks: packages with apt, and Python's into .venv.
#
#   make          build/efv and the libraries
#   make demo     train and evaluate on generated textures
#   make networks ONNX Runtime, and small.onnx and large.onnx in build/networks
#   make test     the C, command-line, Python and documentation tests
#   make lint     clang-format, clang-tidy, ruff and mypy
#   make generate the Python constructors, from the C table of settings
#   make site     the manual as web pages in build/site, with its links checked
#   make bench    time efv beside its peers; options go in ARGS
#   make wheel    a self-contained wheel and a source distribution in dist/
#   make install  the program, libraries, headers and manual page, under PREFIX

PREFIX ?= /usr/local
VENV ?= .venv
CMAKE_FLAGS ?=

export CMAKE_GENERATOR ?= Ninja
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)

JOBS = $(CMAKE_BUILD_PARALLEL_LEVEL)
CONFIGURE = cmake -S . -B build --log-level=WARNING $(CMAKE_FLAGS)
C_FILES = $(shell find bench cli demo examples include src tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')

.PHONY: all demo networks test generate lint site bench wheel install clean configure-tests build-tests
.NOTPARALLEL:

all:
	@scripts/install-packages build
	$(CONFIGURE) $(if $(wildcard build/CMakeCache.txt),,-DEFV_TESTS=OFF)
	cmake --build build --target efv_cli efv_sample efv_shared efv_static

demo: all
	rm -rf build/demo
	build/efv-sample build/demo
	build/efv train build/demo/train -o build/demo/model.efv
	build/efv evaluate build/demo/model.efv build/demo/test

networks: all $(VENV)/has-network build/networks/small.onnx build/networks/large.onnx
	ln -sf $(abspath $(VENV))/lib/python3*/site-packages/onnxruntime/capi/libonnxruntime.so.* build/libonnxruntime.so

build/networks/small.onnx: NETWORK = efficientnet_b0.ra_in1k
build/networks/large.onnx: NETWORK = vit_small_patch14_dinov2.lvd142m --size 224
build/networks/%.onnx: | all $(VENV)/has-export
	mkdir -p $(@D)
	PYTHONPATH=python $(VENV)/bin/python -m efv.export $(NETWORK) -o $@

configure-tests:
	@scripts/install-packages build test
	$(CONFIGURE) -DEFV_TESTS=ON

build-tests: configure-tests
	cmake --build build

test: build-tests $(VENV)/has-dev
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error
	$(VENV)/bin/python -m pytest -q $(ARGS)

generate: all $(VENV)/has-dev
	$(VENV)/bin/python scripts/generate_parameters.py

lint: configure-tests all $(VENV)/has-dev
	@scripts/install-packages lint
	@clang-format --dry-run -Werror $(C_FILES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/python scripts/generate_parameters.py --check
	$(VENV)/bin/python scripts/check_layers.py
	$(VENV)/bin/python scripts/tidy.py build $(filter %.c,$(C_FILES))

site: all $(VENV)/has-dev
	$(VENV)/bin/sphinx-build -q -E -W --keep-going -c docs/site -d build/doctrees . build/site
	cp build/site/README.html build/site/index.html

bench: build-tests networks $(VENV)/has-bench
	PYTHONPATH=python $(VENV)/bin/python -m bench $(ARGS)

wheel: $(VENV)/has-dev
	@scripts/install-packages build wheel
	PATH="$(abspath $(VENV))/bin:$$PATH" scripts/build-wheel
	$(VENV)/bin/python -m build --sdist

install: all
	cmake --install build --prefix $(PREFIX)

clean:
	rm -rf build build-*/ dist

$(VENV)/has-dev: requirements-dev.txt
$(VENV)/has-bench: bench/requirements.txt
$(VENV)/has-%: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $^
	@touch $@

# These install an optional extra of pyproject.toml, without building the package itself.
$(VENV)/has-network $(VENV)/has-export: $(VENV)/has-%: pyproject.toml | $(VENV)/bin/pip
	sed -n 's/^$* = \[\(.*\)\]/\1/p' $< | tr -d , | xargs $(VENV)/bin/pip install --quiet --disable-pip-version-check numpy
	@touch $@

$(VENV)/bin/pip:
	@scripts/install-packages python
	python3 -m venv $(VENV)
