import { load } from 'bertmcn';

const model = await load('starter');
console.log((await model.predict('awake all night')).concept?.name);
await model.dispose();
