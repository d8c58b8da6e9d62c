import './no-eval.ts';
import './styles/index.css';
import { createRoot } from 'react-dom/client';
import { ignoreDoubleClicks } from './components/double-click.ts';
import { startSession } from './session/session.ts';
import { App } from './shell/app.tsx';
import { ErrorBoundary } from './shell/error-boundary.tsx';
import { applyTheme } from './shell/theme.tsx';

applyTheme();
ignoreDoubleClicks();
startSession();
const page = document.getElementById('page');
if (page)
  createRoot(page).render(
    <ErrorBoundary>
      <App />
    </ErrorBoundary>,
  );
