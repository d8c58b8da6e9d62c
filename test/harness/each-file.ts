/** Runs before every end-to-end file, unlike the rest of the harness, which a worker loads once. */
import { afterAll } from 'vitest';
import { stopLeftovers } from './processes.ts';

afterAll(stopLeftovers);
