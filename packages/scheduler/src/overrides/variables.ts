import { escapePointerStep, Fault, isJsonObject, replaceVariables, variableValue } from '@flotilla/core';
import type { Cluster, Json, PatchOperation } from '@flotilla/core';

/** Substitutes a cluster's variables. For a policy that has not opted in, `cluster` is undefined and nothing changes. */
export class Variables {
  constructor(private readonly cluster: Cluster | undefined) {}

  inText(text: string, escape = (value: string) => value): string {
    const { cluster } = this;
    if (!cluster) return text;
    return replaceVariables(text, (name) => {
      const value = variableValue(name, cluster);
      if (value === undefined) throw new Fault('Invalid', `needs \${${name}}, which ${cluster.metadata.name} lacks`);
      return escape(value);
    });
  }

  /** Escapes each value, so that it stays within one step of the pointer. */
  inPointer(pointer: string): string {
    return this.inText(pointer, escapePointerStep);
  }

  inPatch({ operator, path, value = null }: PatchOperation): PatchOperation {
    return { operator, path: this.inPointer(path), value: operator === 'remove' ? null : this.#inValue(value) };
  }

  #inValue(value: Json): Json {
    if (!this.cluster) return value;
    if (typeof value === 'string') return this.inText(value);
    if (Array.isArray(value)) return value.map((item) => this.#inValue(item));
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, child = null]) => [key, this.#inValue(child)]));
  }
}
