import { messageOf } from '@flotilla/core';
import { Component, type ReactNode } from 'react';
import { Notice } from '../components/text.tsx';

/** Without this, a rendering error, as after a hub upgrade under an open tab, would leave a blank page. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { fault?: string }> {
  override state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: messageOf(error) };
  }

  override render(): ReactNode {
    if (this.state.fault === undefined) return this.props.children;
    return (
      <main>
        <Notice tone="Failing">
          The page cannot show this: {this.state.fault}. Reload it, or run flotilla status.
        </Notice>
      </main>
    );
  }
}
