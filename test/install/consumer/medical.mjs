import { load } from 'bertmcn';

const model = await load('medical');
const { status, concept } = await model.predict('my head is spinning a little');
const mentions = await model.annotate('Lipitor gave me a headache, but no nausea.');
console.log(
  JSON.stringify([
    [status, concept?.name],
    ...mentions.map(({ concept, negated }) => [concept?.name, negated]),
  ]),
);
await model.dispose();
