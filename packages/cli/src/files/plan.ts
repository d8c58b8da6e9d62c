import { readFile, writeFile } from 'node:fs/promises';
import { Fault, messageOf, parseJson, readText, savedPlanSchema, stringifyJson, type SavedPlan } from '@flotilla/core';

export async function writePlanFile(path: string, saved: SavedPlan): Promise<void> {
  await writeFile(path, `${stringifyJson(saved, 2)}\n`).catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot save the plan as ${path}: ${messageOf(error)}`);
  });
}

export async function readPlanFile(path: string): Promise<SavedPlan> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new Fault('NotFound', `Cannot read ${path}: ${messageOf(error)}`);
  });
  try {
    return savedPlanSchema.parse(parseJson(readText(bytes, path)));
  } catch {
    throw new Fault(
      'BadRequest',
      `${path} is not a saved plan, or it is damaged or has been edited. Make one with flotilla plan --out.`,
    );
  }
}
