import { use, useRef, useState, type ChangeEvent, type SubmitEvent } from 'react';
import { Section } from '../components/text.tsx';
import { useUser } from '../hub/user.ts';
import { fieldLabels } from './fields.ts';
import { PlanStateContext } from './plan-state.ts';
import type { PlanInput } from './request.ts';

const example = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  mode: "on"';

function textOf(fields: FormData, name: string): string {
  const value = fields.get(name);
  return typeof value === 'string' ? value : '';
}

function inputOf(fields: FormData, bytes: Uint8Array, source: string): PlanInput {
  const [app, to, namespace] = ['app', 'to', 'namespace'].map((name) => textOf(fields, name).trim() || undefined);
  const [prune, adopt] = ['prune', 'adopt'].map((name) => fields.has(name) || undefined);
  return { bytes, source, app, to, namespace, prune, adopt, offline: fields.has('offline') };
}

/** Nothing that is typed here is kept in the URL or the browser's storage, since it may hold Secrets. */
export function PlanForm({ isBusy, onPlan }: { isBusy: boolean; onPlan: (input: PlanInput) => void }) {
  const form = useRef<HTMLFormElement>(null);
  const [kept, { namespaces }] = [use(PlanStateContext), useUser()];
  const [earlier] = useState(kept.fields);
  const text = (name: string, usual = '') => ({ name, defaultValue: earlier ? textOf(earlier, name) : usual });
  const checkbox = (name: string) => ({ name, type: 'checkbox', defaultChecked: earlier?.has(name) });
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    onPlan(inputOf(fields, new TextEncoder().encode(textOf(fields, 'manifests')), 'manifests'));
  };
  const open = async ({ target }: ChangeEvent<HTMLInputElement>) => {
    const file = target.files?.[0];
    if (!file || !form.current) return;
    onPlan(inputOf(new FormData(form.current), new Uint8Array(await file.arrayBuffer()), file.name));
    // So that the same file can be chosen again once it has changed.
    target.value = '';
  };
  return (
    <Section title="The change">
      <form
        ref={form}
        className="plan-form"
        autoComplete="off"
        spellCheck={false}
        onChange={({ currentTarget }) => kept.keep(currentTarget)}
        onSubmit={submit}
      >
        <label className="whole">
          Manifests
          <textarea {...text('manifests')} rows={14} wrap="off" placeholder={example} />
        </label>
        <label>
          {fieldLabels.app}
          <input {...text('app')} placeholder="optional" />
        </label>
        <label>
          {fieldLabels.namespace}
          <input {...text('namespace', namespaces?.[0])} placeholder="default" />
        </label>
        <label className="whole">
          {fieldLabels.to}
          <input {...text('to')} placeholder="all, or env=prod; needs an application" />
        </label>
        <label className="check whole">
          <input {...checkbox('prune')} /> {fieldLabels.prune} what has left the application
        </label>
        <label className="check whole">
          <input {...checkbox('adopt')} /> {fieldLabels.adopt} what the clusters have already
        </label>
        <label className="check whole">
          <input {...checkbox('offline')} /> Skip the clusters’ dry runs
        </label>
        <div className="actions whole">
          <button className="primary" aria-disabled={isBusy}>
            Show the plan
          </button>
          <label className="button">
            Open a saved plan or manifests
            <input type="file" className="sr-only" onChange={(event) => void open(event)} />
          </label>
        </div>
      </form>
    </Section>
  );
}
