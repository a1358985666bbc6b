export { fastifyBertmcn, type PluginOptions } from './plugin.js';
export { type ServeOptions, type Server, serve } from './serve.js';
