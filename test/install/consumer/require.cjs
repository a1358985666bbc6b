const { BertmcnError, load } = require('bertmcn');

async function main() {
  if ((await import('bertmcn')).BertmcnError !== BertmcnError) throw new Error('It was loaded twice.');
  const model = await load('starter');
  console.log((await model.predict('awake all night')).concept?.name);
  await model.dispose();
}

main();
