import { render } from 'preact';
import { Dashboard, Report } from './app.js';

const reportJson = document.getElementById('report')?.textContent;
const container = document.getElementById('app');
if (container) render(reportJson ? <Report data={JSON.parse(reportJson)} /> : <Dashboard />, container);
