import { describe } from 'vitest';
import { startFtpServer } from '../support/ftp-server.js';
import { startSftpServer } from '../support/sftp-server.js';
import { defineServerTests, defineSourceTests } from './contract.js';

const NOBODY_USER_ID = 65_534;

describe('a local directory', () => {
  defineSourceTests((directory) => {
    // Nothing is unreadable to root.
    const userId = process.geteuid();
    process.seteuid(userId || NOBODY_USER_ID);
    return { address: directory, close: () => process.seteuid(userId) };
  });
});

describe('FTP with LIST', () => defineServerTests((directory) => startFtpServer(directory)));

describe('FTP with MLSD', () => defineServerTests((directory) => startFtpServer(directory, { mlsd: true })));

describe('active FTP', () =>
  defineServerTests(async (directory) => ({ ...(await startFtpServer(directory)), options: { ftpActive: true } })));

describe('SFTP', () => defineServerTests((directory) => startSftpServer(directory)));
