// Loads the two libraries in the order of the arguments, then has both compute at once.

/** A field of a protocol buffer that holds text or a short message. */
function field(number, ...parts) {
  const bytes = parts.flatMap((part) => [...Buffer.from(part)]);
  return [number * 8 + 2, bytes.length, ...bytes];
}

const floats = (name) => [...field(1, name), ...field(2, field(1, [8, 1]))];
const product = field(1, field(1, 'x'), field(1, 'x'), field(2, 'y'), field(4, 'MatMul'));
const graph = field(7, product, field(2, 'square'), field(11, floats('x')), field(12, floats('y')));
/** An ONNX model, of format 8 and operator set 13, that multiplies a matrix by itself. */
const SQUARE = Uint8Array.from([8, 8, ...field(8, [16, 13]), ...graph]);

const OPEN = {
  async onnx() {
    const { InferenceSession, Tensor } = require('onnxruntime-node');
    const session = await InferenceSession.create(SQUARE);
    return async () => (await session.run({ x: new Tensor('float32', [1, 2, 3, 4], [2, 2]) })).y.data.join();
  },
  async bertmcn() {
    const model = await require('bertmcn').load('starter', { cache: 0 });
    return async () => (await model.predict('lying awake all night long')).concept?.name;
  },
};

async function main() {
  const runs = [];
  for (const name of process.argv.slice(2)) {
    runs.push(await OPEN[name]());
    await runs.at(-1)();
  }
  console.log((await Promise.all(runs.map((run) => run()))).sort().join(' '));
}

main();
