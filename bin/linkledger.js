#!/usr/bin/env node
import { fileURLToPath } from 'node:url';
import { requireWithCodeCache } from '../dist/util/code-cache.js';

const { main } = requireWithCodeCache(fileURLToPath(new URL('../dist/cli.cjs', import.meta.url)));

await main(process.argv.slice(2));
