export * from './fault.ts';
export * from './json/value.ts';
export * from './limits.ts';
