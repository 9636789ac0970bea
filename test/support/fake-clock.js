import { readFileSync } from 'node:fs';

// Loaded into the program with --import. Its clock runs ahead by the milliseconds in the file that FAKE_CLOCK names.
const realNow = Date.now;
Date.now = () => realNow() + Number(readFileSync(process.env.FAKE_CLOCK, 'utf8'));
