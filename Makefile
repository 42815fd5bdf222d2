# Every target sets up what it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
RUNS := $(VENV)/.runs
READY := $(VENV)/.ready
JOBS ?= auto
PIP := $(BIN)/python -m pip install --disable-pip-version-check
# The tests start hundreds of commands, and each would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check sizes check-lit check-unit lint links types layers format generate matrix zoo fuzz
.PHONY: planted-faults legacy runtimes paddlex node-tests language bench

$(RUNS): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) -c constraints.txt -e '.[onnxruntime,lit]'
	touch $@

$(READY): $(RUNS)
	$(PIP) -c constraints.txt -e '.[dev]'
	touch $@

demo: $(RUNS)
	$(BIN)/p2o-translate --import-pir examples/tiny_cnn -o build/demo/paddle.mlir
	@cat build/demo/paddle.mlir
	$(BIN)/p2o-opt --paddle-to-onnx-pipeline build/demo/paddle.mlir -o build/demo/onnx.mlir
	@cat build/demo/onnx.mlir
	$(BIN)/p2o examples/tiny_cnn -o build/demo/tiny_cnn.onnx
	$(BIN)/p2o-run build/demo/tiny_cnn.onnx

check: sizes lint layers types check-lit check-unit

sizes:
	@large=$$(git ls-files -z | xargs -0 sh -c 'find "$$@" -prune -size +1024k' sh); \
	test -z "$$large" || { echo "these tracked files are over 1 MB; git rm them:" $$large >&2; exit 1; }

check-lit: $(RUNS)
	$(BIN)/lit --verbose --succinct test

check-unit: $(READY)
	$(BIN)/pytest -q -n $(JOBS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy and import-linter don't follow the mapping of folders to packages, so they get a tree of links.
links:
	@mkdir -p build/typing/p2o
	@for path in p2o/* dialects passes tools; do ln -sfn "$(CURDIR)/$$path" "build/typing/p2o/$${path##*/}"; done
	@find -L build/typing/p2o -maxdepth 1 -type l -delete

types: $(READY) links
	cd build/typing && $(BIN)/mypy --config-file $(CURDIR)/pyproject.toml -p p2o

layers: $(READY) links
	cd build/typing && PYTHONPATH=. $(BIN)/lint-imports --no-logo --no-cache $(CURDIR)/pyproject.toml

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

generate: $(READY)
	$(BIN)/python scripts/generate_schemas.py
	$(BIN)/python scripts/generate_builder_stubs.py
	$(BIN)/python scripts/legacy/generate_table.py
	$(BIN)/python scripts/generate_kernels.py
	$(BIN)/python scripts/generate_operator_table.py
	$(BIN)/python scripts/generate_avoidable_ops.py
	$(BIN)/python scripts/generate_pass_table.py
	$(BIN)/python scripts/generate_references.py

matrix: $(READY)
	$(BIN)/pytest -q -n $(JOBS) test/consistency --matrix

zoo: $(READY)
	$(PIP) --no-deps --upgrade --target build/zoo/packages -r scripts/zoo/requirements.txt
	PYTHONPATH=build/zoo/packages OMP_NUM_THREADS=1 $(BIN)/python scripts/zoo/export.py build/zoo/cases
	PATH="$(BIN):$$PATH" $(BIN)/python scripts/zoo/sweep.py build/zoo/cases

fuzz: $(READY)
	$(BIN)/python scripts/fuzz.py examples/tiny_cnn test/formats/pdmodel/recordings/*.npz --count 10000 --keep build/fuzz
	P2O_RANDOM_PROGRAMS=2000 $(BIN)/pytest -q -n $(JOBS) test/random_programs

planted-faults: $(READY)
	$(BIN)/python scripts/planted_faults

# Paddle 2.6.2 needs Python 3.12 or earlier.
build/paddle26/.ready:
	$(PYTHON) -m venv build/paddle26
	build/paddle26/bin/python -m pip install paddlepaddle==2.6.2 'numpy<2' setuptools
	touch $@

legacy: $(READY) build/paddle26/.ready
	rm -rf build/legacy
	build/paddle26/bin/python scripts/legacy/export_rows.py $(VENV)/lib/*/site-packages/paddle build/legacy 2> build/legacy.log
	$(BIN)/python scripts/legacy/check_rows.py build/legacy

runtimes: $(READY)
	$(BIN)/python scripts/runtimes/install.py
	$(BIN)/python scripts/runtimes/measure.py
	$(BIN)/python scripts/runtimes/record.py build/runtimes/matrix
	$(BIN)/python scripts/runtimes/record.py build/runtimes/programs --programs 400
	$(BIN)/python scripts/runtimes/compare.py --write-docs matrix=build/runtimes/matrix programs=build/runtimes/programs \
		$(if $(MODELS),"models=$(MODELS)") $(if $(wildcard build/peers/.ready),--peers build/peers)

paddlex:
	$(PYTHON) -m venv build/paddlex
	build/paddlex/bin/python -m pip install paddlex==3.7.2 paddlepaddle==3.3.1 onnxruntime setuptools ./paddle2onnx-stand-in
	PATH="$(abspath build/paddlex/bin):$$PATH" PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK=True python scripts/check_paddlex.py

node-tests: $(READY)
	$(BIN)/python scripts/onnx_node_tests.py

build/peers/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install --quiet -r $<
	touch $@

# PaddleNLP needs Python 3.11.
build/language/.ready: scripts/language/requirements.txt scripts/language/export.py
	$(PYTHON) -m venv build/paddlenlp
	build/paddlenlp/bin/python -m pip install -r $<
	build/paddlenlp/bin/python scripts/language/export.py build/language
	touch $@

$(VENV)/.bench: benchmarks/requirements.txt $(READY)
	$(PIP) -c constraints.txt -r $<
	touch $@

language: $(VENV)/.bench build/language/.ready
	$(BIN)/p2o build/language/generator -o build/language/chat.onnx --opset 23 --quantize-weights int8
	$(BIN)/python scripts/language/generate.py build/language/chat.onnx build/language/generator/tokenizer.json \
		"What is the capital of France?" --expect Paris

WRITE := --write docs/performance.md
PICTURES = --page $(firstword $(wildcard $(SAMPLES)/det/test/*.png)) --line $(firstword $(wildcard $(SAMPLES)/rec/test/*.png))
OCR = $(wildcard $(TRAINED)/*_det $(TRAINED)/*_rec $(TRAINED)/*.onnx)

bench: $(VENV)/.bench build/peers/.ready build/language/.ready
	@test -d "$(MODELS)" -a -d "$(TRAINED)" -a -d "$(SAMPLES)" || \
		{ echo "give the folders MODELS, TRAINED and SAMPLES; see docs/performance.md" >&2; exit 2; }
	$(BIN)/python benchmarks/models.py $(MODELS) --trained $(TRAINED) $(PICTURES) --peers build/peers --plot docs/benchmark.png $(WRITE)
	$(BIN)/python benchmarks/int8.py $(OCR) --samples $(SAMPLES) $(WRITE)
	$(BIN)/python benchmarks/pictures.py $(TRAINED) $(PICTURES) $(WRITE)
	$(BIN)/python benchmarks/subnormals.py $(wildcard $(TRAINED)/*det*) --input $(firstword $(wildcard $(SAMPLES)/det/test/*.npy)) $(WRITE)
	$(BIN)/python benchmarks/language.py build/language $(WRITE)
	$(BIN)/python benchmarks/onnx_files.py $(wildcard $(TRAINED)/*.onnx) --peers build/peers $(WRITE)
	$(BIN)/python benchmarks/sizes.py --peers build/peers $(WRITE)
