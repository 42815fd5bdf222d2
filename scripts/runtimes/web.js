// Serves ONNX Runtime's WebAssembly build to child.py: a line of JSON in, a line out. Tensors travel as files.
const fs = require("fs");
const ort = require("onnxruntime-web");

const ARRAYS = {
  float16: globalThis.Float16Array ?? Uint16Array, float32: Float32Array, float64: Float64Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array, uint8: Uint8Array, bool: Uint8Array,
};
ort.env.wasm.numThreads = 1;
let session;

async function answer(request) {
  if (request.load) {
    const previous = session;
    session = undefined;
    await previous?.release();
    session = await ort.InferenceSession.create(fs.readFileSync(request.load), { executionProviders: ["wasm"] });
    return [];
  }
  const feed = request.inputs.map(([name, type, shape, file]) =>
    [name, new ort.Tensor(type, new ARRAYS[type](new Uint8Array(fs.readFileSync(file)).buffer), shape)]);
  const results = await session.run(Object.fromEntries(feed));
  return session.outputNames.map((name, index) => {
    const file = `${request.folder}/output${index}`;
    fs.writeFileSync(file, results[name].data);
    return [results[name].type, results[name].dims, file];
  });
}

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const reply = await answer(JSON.parse(line)).then(outputs => ({ outputs }), error => ({ error: String(error) }));
    console.log(JSON.stringify(reply));
  }
})();
