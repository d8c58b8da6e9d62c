import type { JsonObject } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { secondsFor } from './figures.ts';
import type { Rig } from './rig/rig.ts';
import type { Watch } from './rig/watch.ts';
import { direct, newNamespace, oneByOne, timeToArrive, type SubmitMethod } from './submit-methods.ts';
import { configMapKind } from './workload.ts';

type Patcher = (named: { namespace: string; name: string }, patch: JsonObject) => Promise<unknown>;

const name = 'app-0';

/** Edits one ConfigMap that every member has. */
export class Editor {
  private constructor(
    private readonly namespace: string,
    private readonly watches: Watch[],
    private readonly patch: Patcher,
  ) {}

  static direct(rig: Rig): Promise<Editor> {
    return Editor.#start(rig, direct, (named, patch) =>
      Promise.all(rig.members.map((member) => member.mergePatch(configMapKind, named, patch))),
    );
  }

  static throughHub(rig: Rig): Promise<Editor> {
    return Editor.#start(rig, oneByOne, (named, patch) => rig.hub.client.mergePatch(configMapKind, named, patch));
  }

  static async #start(rig: Rig, method: SubmitMethod, patch: Patcher): Promise<Editor> {
    const namespace = await newNamespace(rig.members);
    await timeToArrive(rig, method, namespace, 1);
    const watches = await Promise.all(rig.members.map((member) => member.watch(configMapKind, namespace)));
    return new Editor(namespace, watches, patch);
  }

  /** The seconds until every member has the new value. */
  edit(): Promise<number> {
    const settings = uuid();
    return secondsFor(() =>
      Promise.all([
        this.patch({ namespace: this.namespace, name }, { data: { settings } }),
        ...this.watches.map((watch) => watch.until((seen) => seen.get(name) === settings)),
      ]),
    );
  }

  close(): void {
    for (const watch of this.watches) watch.close();
  }
}
