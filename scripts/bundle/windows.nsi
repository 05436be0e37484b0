; Installs the app for one user, with no administrator. installers.py defines the capitals and the macro EachExtension.
Unicode true
Name "${NAME}"
Icon "${ICON}"
OutFile "${TARGET}"
InstallDir "$LOCALAPPDATA\Programs\${PROGRAM}"
RequestExecutionLevel user
ManifestDPIAware true

!define EXE "$INSTDIR\${PROGRAM}.exe"
!define CLASS "Software\Classes\${PROGRAM}"
!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\${PROGRAM}"

!macro Offer EXTENSION
  WriteRegStr HKCU "Software\Classes\.${EXTENSION}\OpenWithProgids" "${PROGRAM}" ""
!macroend
!macro Withdraw EXTENSION
  DeleteRegValue HKCU "Software\Classes\.${EXTENSION}\OpenWithProgids" "${PROGRAM}"
!macroend
!macro TellExplorer
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

Section
  RMDir /r "$INSTDIR\_internal" ; an earlier version's libraries
  SetOutPath "$INSTDIR"
  File /r "${FILES}"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "${EXE}"

  WriteRegStr HKCU "${CLASS}\Application" "ApplicationName" "${NAME}"
  WriteRegStr HKCU "${CLASS}\shell\open\command" "" '"${EXE}" "%1"'
  !insertmacro EachExtension Offer
  !insertmacro TellExplorer

  WriteRegStr HKCU "${UNINSTALL}" "DisplayName" "${NAME}"
  WriteRegStr HKCU "${UNINSTALL}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL}" "DisplayIcon" "${EXE}"
  WriteRegStr HKCU "${UNINSTALL}" "UninstallString" '"$INSTDIR\uninstall.exe"'
SectionEnd

Section Uninstall
  RMDir /r "$INSTDIR\_internal"
  Delete "${EXE}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR" ; stays if the user has saved anything there
  Delete "$SMPROGRAMS\${NAME}.lnk"
  !insertmacro EachExtension Withdraw
  DeleteRegKey HKCU "${CLASS}"
  DeleteRegKey HKCU "${UNINSTALL}"
  !insertmacro TellExplorer
SectionEnd
