# Every target does its own set-up in .venv, given Python 3.11+ and a C++ compiler.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CPP_FILES := $(shell find cpp examples third_party -name '*.cpp' -o -name '*.hpp')
CMAKE_FILES := CMakeLists.txt $(wildcard cmake/* third_party/*/*.cmake)
CMAKE := $(BIN)/cmake -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN)/ninja)
# Unlike the library's own, as an embedder's would be.
CONSUMER_FLAGS := -O0 -fno-rtti -funsigned-char -D_GLIBCXX_ASSERTIONS -Wall -Wextra -Wpedantic
WERROR ?= OFF
LISTED = $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))$(1), sep='\n')"

.PHONY: demo test test-cpp docs lint format bench install clean
.PRECIOUS: .venv/extra-%

demo: install .venv/extra-demo
	$(BIN)/python examples/places.py

test: install .venv/extra-test .venv/extra-cli
	$(BIN)/python -m pytest $(ARGS)

bench: install .venv/extra-bench .venv/extra-cli
	$(BIN)/python -m benchmarks $(ARGS)

# The library alone: Python only tells CMake where Eigen, xsimd and OSQP lie.
test-cpp: .venv/build-tools
	$(CMAKE) -S . -B build/cpp -DVOTEFIELD_WERROR=$(WERROR) \
		-DPython_EXECUTABLE=$(abspath $(BIN)/python)
	$(BIN)/cmake --build build/cpp
	$(BIN)/cmake --install build/cpp --prefix build/prefix
	$(CMAKE) -S cpp/tests -B build/consumer -DCMAKE_PREFIX_PATH=$(abspath build/prefix) \
		-DCMAKE_COMPILE_WARNING_AS_ERROR=$(WERROR) -DCMAKE_CXX_FLAGS="$(CONSUMER_FLAGS)"
	$(BIN)/cmake --build build/consumer
	$(BIN)/ctest --test-dir build/consumer --output-on-failure

docs: install .venv/extra-docs
	$(BIN)/python -m pdoc --docformat numpy --no-show-source --output-directory build/docs \
		votefield $(addprefix votefield.,dask plot sklearn scipy)

lint: install .venv/extra-lint .venv/extra-cli
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

format: .venv/extra-lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP_FILES)

install: .venv/installed-$(WERROR)

.venv/installed-$(WERROR): .venv/build-tools $(CPP_FILES) $(CMAKE_FILES) $(wildcard python/votefield/*)
	PATH="$(abspath $(BIN)):$$PATH" $(PIP) --no-build-isolation --editable . \
		--config-settings=build-dir=build/python \
		--config-settings=cmake.define.VOTEFIELD_WERROR=$(WERROR)
	touch $@

.venv/extra-%: pyproject.toml | $(BIN)/python
	$(call LISTED,['project']['optional-dependencies']['$*']) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@

.venv/build-tools: pyproject.toml | $(BIN)/python
	$(call LISTED,['build-system']['requires']) > $@.txt
	$(PIP) --requirement $@.txt cmake ninja
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

clean:
	rm -rf .venv build
